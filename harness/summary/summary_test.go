package summary

import (
	"bytes"
	"math"
	"testing"

	"github.com/shufflebench/shufflebench/harness"
	"github.com/shufflebench/shufflebench/harness/internal/peer"
	"github.com/shufflebench/shufflebench/shuffle"
)

func peersRun() *harness.Run {
	run := &harness.Run{Count: 1}
	add := func(workload, impl string, status harness.Status, seconds float64) *harness.Result {
		r := &harness.Result{Case: harness.Case{Workload: workload, Impl: impl, Settings: shuffle.Settings{Cores: 2, Memory: 1 << 20}}, Status: status}
		if status == harness.OK {
			r.Samples = []harness.Metrics{{harness.WallNs: seconds * 1e9}}
		}
		run.Results = append(run.Results, r)
		return r
	}
	for _, workload := range []string{"wide", "sum", "sort"} {
		add(workload, "hash", harness.OK, 7)
		add(workload, "tuned", harness.OK, 1)
	}
	add("wide", peer.Spark, harness.OK, 100)
	add("sum", peer.Spark, harness.OK, 2)
	add("sort", peer.Spark, harness.OK, 8).Settings = map[string]string{peer.MemorySetting: "2097152"}
	add("wide", peer.DuckDB, harness.Unsupported, 0)
	add("sum", peer.DuckDB, harness.OK, 3)
	add("sort", peer.PageCache, harness.OK, 0.5)
	return run
}

func TestRatiosOfASavedRun(t *testing.T) {
	var file bytes.Buffer
	if err := peersRun().Write(&file); err != nil {
		t.Fatal(err)
	}
	run, err := harness.Read(&file, "saved")
	if err != nil {
		t.Fatal(err)
	}
	all := Ratios(run)
	if len(all) != 3 || run.Failed() {
		t.Fatalf("got %+v", all)
	}
	for i, mean := range []float64{4, 3, 0.5} {
		if all[i].Impl != "tuned" || math.Abs(all[i].Mean-mean) > 1e-9 {
			t.Errorf("want a mean of %v: %+v", mean, all[i])
		}
	}
	if s := all[0].Speedups; !s[0].Excluded || s[1].TheirMemory != 0 || s[2].TheirMemory != 2<<20 {
		t.Errorf("got %+v", s)
	}
}

func TestCompareTellsOnlyWithEnoughSamples(t *testing.T) {
	took := func(times ...float64) *harness.Result {
		r := new(harness.Result)
		for _, ns := range times {
			r.Samples = append(r.Samples, harness.Metrics{harness.WallNs: ns})
		}
		return r
	}
	for _, c := range []struct {
		theirs      *harness.Result
		tie, tooFew bool
	}{
		{took(14, 15, 16, 17), false, false},
		{took(9, 100, 100, 100), true, false},
		{took(100, 100, 100), false, true},
		{took(), false, false},
	} {
		if s := Compare(took(10, 11, 12, 13), c.theirs); s.Tie != c.tie || s.TooFewSamples != c.tooFew {
			t.Errorf("against %v: %+v", c.theirs.Samples, s)
		}
	}
}

func TestAFailureLeavesNoMean(t *testing.T) {
	run := peersRun()
	ours := run.Results[3]
	ours.Status, ours.Samples = harness.Failed, nil
	if c := Ratios(run)[0]; c.Mean != 0 || len(c.Speedups) != 3 {
		t.Errorf("got %+v", c)
	}
}
