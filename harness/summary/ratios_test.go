package summary

import (
	"bytes"
	"math"
	"regexp"
	"testing"

	"github.com/shufflebench/shufflebench/harness"
	"github.com/shufflebench/shufflebench/harness/internal/peer"
	"github.com/shufflebench/shufflebench/harness/internal/render"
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
	var file, text bytes.Buffer
	if err := peersRun().Write(&file); err != nil {
		t.Fatal(err)
	}
	run, err := harness.Read(&file, "saved")
	if err != nil {
		t.Fatal(err)
	}
	races := Ratios(run)
	if len(races) != 3 || run.Failed() {
		t.Fatalf("got %+v", races)
	}
	for i, mean := range []float64{4, 3, 0.5} {
		if races[i].Impl != "tuned" || math.Abs(races[i].Mean-mean) > 1e-9 {
			t.Errorf("want a mean of %v: %+v", mean, races[i])
		}
	}
	Print(render.NewPrinter(&text, render.Text), run, nil)
	for _, want := range []string{
		`geometric mean +4.00×\nwide .* 100× +not in the mean`, `it needed 2.00 MiB, not 1.00 MiB`,
		`tuned +1.00 s +best\n.*\npagecache +500 ms +limit`, `sort +1.00 s +500 ms +2.00×`,
	} {
		if !regexp.MustCompile(want).Match(text.Bytes()) {
			t.Errorf("want %s in:\n%s", want, &text)
		}
	}
}

func TestAFailureLeavesNoMean(t *testing.T) {
	run := peersRun()
	ours := run.Results[3]
	ours.Status, ours.Samples = harness.Failed, nil
	if race := Ratios(run)[0]; race.Mean != 0 || len(race.Leads) != 3 {
		t.Errorf("got %+v", race)
	}
}
