package display

import (
	"fmt"
	"strings"
	"testing"

	"github.com/shufflebench/shufflebench/harness/internal/gate/verdict"
	"github.com/shufflebench/shufflebench/harness/internal/render"
)

func TestAGateShowsEveryTimeAndClaimsToLeaveNoneOut(t *testing.T) {
	e := verdict.NewExperiment(verdict.Rule{Threshold: verdict.DefaultThreshold})
	const benchmarks = mostTableRows + 5
	for i := range benchmarks {
		e.AddFinding(verdict.Finding{ID: verdict.ID{Name: fmt.Sprint("Case", i)}, Verdict: verdict.Added})
	}
	var text strings.Builder
	Report(render.NewPrinter(&text, render.Text), e.Report())
	if rows := strings.Count(text.String(), "Case"); rows != benchmarks || strings.Contains(text.String(), "less urgent") {
		t.Errorf("%d rows, and then:\n%s", rows, text.String()[text.Len()-300:])
	}
}
