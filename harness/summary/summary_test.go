package summary

import (
	"strings"
	"testing"
	"time"

	"github.com/shufflebench/shufflebench/harness"
	"github.com/shufflebench/shufflebench/harness/internal/render"
	"github.com/shufflebench/shufflebench/shuffle"
)

func result(workload, impl string, files float64, ms ...float64) *harness.Result {
	r := &harness.Result{Status: harness.OK, InputDigest: "d", InputRecords: 2000, InputBytes: 32 << 10, Case: harness.Case{
		Workload: workload, Impl: impl,
		Settings: shuffle.Settings{Maps: 4, Reducers: 1, Executors: 2, Cores: 2, Memory: 64 << 20, Codec: "none"},
	}}
	for _, value := range ms {
		r.Samples = append(r.Samples, harness.Metrics{harness.WallNs: value * 1e6, harness.Files: files, harness.Rows: 7, harness.Spills: 0})
	}
	return r
}

func printed(run *harness.Run) string {
	var out strings.Builder
	Print(render.NewPrinter(&out, render.Text), run, nil)
	return out.String()
}

func TestPrint(t *testing.T) {
	run := &harness.Run{Count: 3, Build: harness.Build{Commit: "0123456789abcdef-dirty", Go: "go1"},
		Machine: harness.Machine{OS: "linux", Arch: "amd64", CPU: "Z80", Cores: 2, FileSystem: "tmpfs"},
		Results: []*harness.Result{
			result("one", "a", 1024, 390, 400, 410), result("one", "b", 16, 90, 100, 110), result("one", "c", 0, 95, 105, 115),
			result("two", "a", 0, 10, 10, 10), result("two", "b", 0, 90, 90, 90), result("two", "c", 0),
		}}
	run.Results[5].Status, run.Results[5].Detail = harness.WrongOutput, "1 of 7 records are missing"
	for _, r := range run.Results[3:] {
		r.Case.RTT = time.Millisecond
	}
	const want = `one: 2,000 records, 32.0 KiB, 7 rows out
4 maps, 1 reducer, 2 executors, 2 slots, 64.0 MiB budget

impl    time  spread    vs best  files
────  ──────  ──────  ─────────  ─────
a     400 ms     ±2%      4.00×  1,024
b     100 ms    ±10%       best     16
c     105 ms    ±10%  tie 1.05×      0

two: 2,000 records, 32.0 KiB, 7 rows out
4 maps, 1 reducer, 2 executors, 2 slots, 64.0 MiB budget, emulated link, 1ms round trip

impl          time  spread  vs best
────  ────────────  ──────  ───────
a          10.0 ms     ±0%     best
b          90.0 ms     ±0%    9.00×
c     wrong output

Overall: the geometric mean of 2 workloads
impl  vs best  best or tied  finished
────  ───────  ────────────  ────────
a       2.00×             1         2
b       3.00×             1         2
c                         1         1

- c on two: wrong output: 1 of 7 records are missing

Scratch files were in memory (tmpfs), so files and spills cost less than on a disk; see --dir.

Medians of 3 samples, each with its output checked. Spread is half the interquartile range. A tie is
within the noise of the best. Z80, 2 cores, linux/amd64, tmpfs, go1, commit 0123456789ab with
changes.
`
	if got := printed(run); got != want {
		t.Errorf("got:\n%s", got)
	}
}

func TestRivalsInASweep(t *testing.T) {
	var all []*harness.Result
	for i, ms := range []float64{10, 20, 400, 100} {
		r := result("w", string("ab"[i%2]), 0, ms)
		r.Case.Labels = []harness.Label{{Key: "reducers", Value: string("12"[i/2])}}
		all = append(all, r)
	}
	if s := Sections(all)[0]; !s[0].Best || s[1].Ratio != 2 || s[2].Ratio != 4 || !s[3].Best {
		t.Errorf("each point has its own best: %+v", s)
	}
	if s := Sections([]*harness.Result{all[0], all[2]})[0]; !s[0].Best || s[1].Ratio != 40 {
		t.Errorf("one implementation's points are rivals: %+v", s)
	}
}
