package report

import (
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/shufflebench/shufflebench/harness"
	"github.com/shufflebench/shufflebench/harness/internal/peer"
	"github.com/shufflebench/shufflebench/harness/internal/render"
	"github.com/shufflebench/shufflebench/harness/internal/report/ranking"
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

func printed(t *testing.T, run *harness.Run) string {
	var out strings.Builder
	check(t, Print(&out, run, render.Text))
	return out.String()
}

func TestPrint(t *testing.T) {
	run := &harness.Run{Count: 4, Build: harness.Build{Commit: "0123456789abcdef-dirty", Go: "go1"},
		Machine: harness.Machine{OS: "linux", Arch: "amd64", CPU: "Z80", Cores: 2, FileSystem: "tmpfs"},
		Results: []*harness.Result{
			result("one", "a", 1024, 390, 400, 400, 410), result("one", "b", 16, 90, 100, 100, 110), result("one", "c", 0, 95, 105, 105, 115),
			result("two", "a", 0, 10, 10, 10, 10), result("two", "b", 0, 90, 90, 90, 90), result("two", "c", 0),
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

Medians of 4 samples, each with its output checked. Spread is half the interquartile range. A tie is
within the noise, and a ? means too few samples to tell. Z80, 2 cores, linux/amd64, tmpfs, go1,
commit 0123456789ab with changes.
`
	if got := printed(t, run); got != want {
		t.Errorf("got:\n%s", got)
	}
}

func TestRankingInASweep(t *testing.T) {
	var all []*harness.Result
	for i, ms := range []float64{10, 20, 400, 100} {
		r := result("w", string("ab"[i%2]), 0, ms)
		r.Case.Labels = []harness.Label{{Key: "reducers", Value: string("12"[i/2])}}
		all = append(all, r)
	}
	if s := ranking.Sections(all)[0]; !s[0].Best || s[1].Ratio != 2 || s[2].Ratio != 4 || !s[3].Best {
		t.Errorf("each point has its own best: %+v", s)
	}
	if s := ranking.Sections([]*harness.Result{all[0], all[2]})[0]; !s[0].Best || s[1].Ratio != 40 {
		t.Errorf("one implementation's points are ranked together: %+v", s)
	}
}

func TestPrintComparesWithPeers(t *testing.T) {
	run := new(harness.Run)
	add := func(workload, impl string, ms float64) *harness.Result {
		run.Results = append(run.Results, result(workload, impl, 0, ms, ms, ms, ms))
		return run.Results[len(run.Results)-1]
	}
	for _, workload := range []string{"wide", "sum", "sort"} {
		add(workload, "tuned", 1000)
	}
	add("wide", peer.Spark, 100_000)
	add("sum", peer.Spark, 2000)
	add("sort", peer.PageCache, 500)
	add("sort", peer.Spark, 8000).Settings = map[string]string{peer.MemorySetting: "134217728"}
	text := printed(t, run)
	for _, want := range []string{
		`geometric mean +4.00×\nwide .* 100× +not in the mean`, `it needed 128 MiB, not 64.0 MiB`,
		`tuned +1.00 s .* best\n.*\npagecache +500 ms .* limit`, `sort +1.00 s +500 ms +2.00×`,
	} {
		if !regexp.MustCompile(want).MatchString(text) {
			t.Errorf("want %s in:\n%s", want, text)
		}
	}
}
