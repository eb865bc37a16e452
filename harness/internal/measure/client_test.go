package measure_test

import (
	"errors"
	"os"
	"testing"

	"github.com/shufflebench/shufflebench/harness"
	"github.com/shufflebench/shufflebench/harness/cli"
	"github.com/shufflebench/shufflebench/harness/internal/measure"
	"github.com/shufflebench/shufflebench/harness/internal/unit"
)

// TestMain lets the test binary stand in for bench.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == measure.WorkerCommand {
		cli.Main(cli.Builtin())
	}
	m.Run()
}

func TestAnotherProcessDrivesTheWorker(t *testing.T) {
	w, dir := measure.Worker{Binary: os.Args[0]}, t.TempDir()
	if _, err := w.Cases(t.Context(), "nightly"); !errors.Is(err, measure.ErrNoSuite) {
		t.Errorf("an unknown suite gave %v", err)
	}
	entries, err := w.Cases(t.Context(), "../../../cmd/bench/testdata/tiny.toml")
	if err != nil || len(entries) != 1 || entries[0].Name != "Shuffle/workload=group-zipf/impl=hash-2" {
		t.Fatal(entries, err)
	}
	input, err := w.Prepare(t.Context(), entries[0], dir)
	if err != nil {
		t.Fatal(err)
	}
	sample, err := w.Sample(t.Context(), measure.SampleRequest{Entry: entries[0], Input: input, Dir: dir})
	if err != nil || sample.Status != harness.OK || sample.InputDigest != input.Digest || len(sample.Metrics) != len(unit.All) {
		t.Fatal(sample, err)
	}
	if m := sample.Metrics; m[harness.Files] != 16 || m[harness.FileWrites] != 16 || m[harness.PeakRSS] < 1<<20 {
		t.Error(m)
	}
}
