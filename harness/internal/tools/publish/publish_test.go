package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/shufflebench/shufflebench/harness"
	"github.com/shufflebench/shufflebench/harness/internal/output"
)

const root = "../../../.."

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"publish": main}) }

func TestScripts(t *testing.T) { testscript.Run(t, testscript.Params{Dir: "testdata"}) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestPublishedResultsFollowFromTheRawSamples(t *testing.T) {
	t.Chdir(root)
	_, headline, _, _ := readReadme()
	if _, err := os.Stat(resultsDir); errors.Is(err, fs.ErrNotExist) && strings.TrimSpace(headline) == "" {
		t.Skip("nothing is published; make results measures it")
	}
	must(t, check())
}

func TestCheckNoticesEachKindOfDrift(t *testing.T) {
	run := &harness.Run{Count: 4}
	for impl, ns := range []float64{1e8, 4e8} {
		r := &harness.Result{Status: harness.OK, Case: harness.Case{Workload: "sum", Impl: []string{"tuned", "sort"}[impl]}}
		r.Samples = slices.Repeat([]harness.Metrics{{harness.WallNs: ns}}, run.Count)
		run.Results = append(run.Results, r)
	}
	for file, edit := range map[string][3]string{
		"README.md":                            {"4.00×", "5.00×", "the headline in README.md"},
		"results/README.md":                    {"4.00×", "5.00×", "results/README.md"},
		"results/index.html":                   {"4.00×", "5.00×", "results/index.html"},
		"results/charts/sum-time-by-phase.svg": {"100 ms", "10 ms", "results/charts/sum-time-by-phase.svg"},
		"results/raw/full.txt":                 {"\t400000000 ns/op", "\t405000000 ns/op", "the headline in README.md"},
	} {
		t.Chdir(t.TempDir())
		must(t, os.MkdirAll(rawDir, 0o777))
		must(t, output.Write(filepath.Join(rawDir, "full.txt"), run.Write))
		must(t, os.WriteFile(readmePath, []byte("Before.\n"+headlineBegin+"\nold\n"+headlineEnd+"\nAfter.\n"), 0o666))
		must(t, rebuild())
		must(t, check())
		before, headline, after, err := readReadme()
		if must(t, err); before != "Before.\n"+headlineBegin || after != headlineEnd+"\nAfter.\n" || strings.Contains(headline, "old") {
			t.Fatalf("the README became:\n%s", before+headline+after)
		}

		text, err := os.ReadFile(file)
		must(t, err)
		must(t, os.WriteFile(file, []byte(strings.ReplaceAll(string(text), edit[0], edit[1])), 0o666))
		if got := fmt.Sprint(check()); !strings.Contains(got, edit[2]) || !strings.Contains(got, "scripts/results --rebuild") {
			t.Errorf("after an edit of %s: %s", file, got)
		}
	}
}
