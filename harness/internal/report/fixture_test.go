package report

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/shufflebench/shufflebench/harness"
	"github.com/shufflebench/shufflebench/shuffle"
)

// hostile would run, or ask for an image, wherever it was taken for markup.
const hostile = `</svg></script><img/src=x/onerror=console.error(1)>|[a](b)*../../up`

// took makes a result whose six samples lie within 2% of ms. No time is out of memory.
func took(workload, impl string, ms float64, labels ...string) *harness.Result {
	r := &harness.Result{Status: harness.OK, InputDigest: "digest", InputRecords: 1000, InputBytes: 16000, Largest: []int64{500, 200, 100}}
	r.Case = harness.Case{Workload: workload, Impl: impl, Settings: shuffle.Settings{Maps: 4, Reducers: 8, Executors: 2, Cores: 2, Memory: 1 << 26, Codec: "none"}}
	for _, label := range labels {
		if key, value, _ := strings.Cut(label, "="); key == "group" {
			r.Case.Group = value
		} else {
			r.Case.Labels = append(r.Case.Labels, harness.Label{Key: key, Value: value})
		}
	}
	if ms == 0 {
		r.Status, r.Detail = harness.OutOfMemory, "the table did not fit"
		return r
	}
	for _, noise := range []float64{.98, .99, 1, 1, 1.01, 1.02} {
		r.Samples = append(r.Samples, harness.Metrics{
			wall: ms * 1e6 * noise, harness.MapSec: ms * .6e-3, harness.ReduceSec: ms * .3e-3,
			harness.Files: 8 * float64(len(impl)), harness.PeakBytes: ms * 1e4, harness.Skew: 4,
		})
	}
	return r
}

func runOf(commit string, day int, results ...*harness.Result) *harness.Run {
	return &harness.Run{
		Suite: "made-up", Count: 6, Results: results, Build: harness.Build{Commit: commit, Go: "go1"},
		Machine: harness.Machine{OS: "linux", Arch: "amd64", CPU: "Test CPU", Cores: 2, FileSystem: "ext4", Time: time.Date(2020, 1, day, 0, 0, 0, 0, time.UTC)},
	}
}

// everything has data for each section but the history.
func everything() *harness.Run {
	return runOf("aaaaaaaaaa", 9,
		took("sum", "hash", 1200), took("sum", "consolidated", 900), took("sum", "sort", 400), took("sum", "tuned", 100),
		took("group", "hash", 0), took("group", "consolidated", 600), took("group", "sort", 201), took("group", "tuned", 200),
		took("sum", "sort", 100, "group=r", "reducers=4"), took("sum", "tuned", 200, "group=r", "reducers=4"),
		took("sum", "sort", 900, "group=r", "reducers=64"), took("sum", "tuned", 300, "group=r", "reducers=64"),
		took("sum", "tuned", 100, "group=peers"), took("sum", "duckdb", 80, "group=peers"), took("sum", "spark", 500, "group=peers"), took("sum", "memcpy", 10, "group=peers"),
		took("group", "netty", 0, "group=claim7"), took("group", "extsort", 50, "group=claim7"),
	)
}

func put(t *testing.T, path, text string) string {
	t.Helper()
	check(t, os.MkdirAll(filepath.Dir(path), 0o777))
	check(t, os.WriteFile(path, []byte(text), 0o666))
	return path
}

func saved(t *testing.T, run *harness.Run) string {
	t.Helper()
	var text bytes.Buffer
	check(t, run.Write(&text))
	return text.String()
}

// reportOn goes through files, named a.txt, b.txt and so on.
func reportOn(t *testing.T, texts ...string) Files {
	t.Helper()
	var paths []string
	for i, text := range texts {
		paths = append(paths, put(t, filepath.Join(t.TempDir(), string(rune('a'+i))+".txt"), text))
	}
	sources, err := Load(paths...)
	check(t, err)
	return Build(sources)
}

// hostileReport has the hostile name in every place that a file can name.
func hostileReport(t *testing.T) Files {
	run := everything()
	run.Suite, run.Machine.CPU = hostile, hostile
	run.Results = append(run.Results, took(hostile, hostile, 5), took(hostile, "tuned", 9),
		took(hostile, hostile, 5, "group="+hostile, hostile+"=1"+hostile), took(hostile, hostile, 50, "group="+hostile, hostile+"=2"))
	later := *run
	later.Build.Commit = hostile
	plain := "Benchmark" + hostile + " 1 5 ns/op 3 <b>\nBenchmark" + hostile + "2 1 6 ns/op\n"
	return reportOn(t, saved(t, run), saved(t, &later), plain, plain)
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantAll(t *testing.T, text string, wanted ...string) {
	t.Helper()
	text = strings.ReplaceAll(text, "\u00a0", " ")
	for _, want := range wanted {
		if absent, ok := strings.CutPrefix(want, "!"); strings.Contains(text, absent) == ok {
			t.Errorf("want %q", want)
		}
	}
	if t.Failed() {
		t.Log(text)
	}
}
