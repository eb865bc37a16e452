package report

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/shufflebench/shufflebench/harness"
	"github.com/shufflebench/shufflebench/harness/internal/render"
	"github.com/shufflebench/shufflebench/harness/internal/slicex"
	"github.com/shufflebench/shufflebench/harness/internal/stats"
	"github.com/shufflebench/shufflebench/internal/testseed"
)

func TestSentencesAndTablesFollowTheData(t *testing.T) {
	wantAll(t, reportOn(t, saved(t, everything()))["README.md"],
		"**tuned** (fastest or tied on 2 of 2 workloads)",
		"tuned is **2.00× faster** than the best other design",
		"**1.25× slower** than DuckDB", "**5.00× faster** than Spark",
		"| sum | **tuned** | 100 ms | 4.00× | sort | hash | 12.0× |", "| group | **tuned** | 200 ms | tie 1.00× | sort |",
		"| sum | hash | 1.20 s | 1.18 s – 1.22 s | 12.0× |", "hash ran out of memory, on group",
		"| hash → consolidated | 1.33× | 1–0–0 | share files between maps | now finishes group; map output files 32 → 96 on sum |",
		"map is the longer phase on sum and group",
		"tuned is fastest at reducers=64", "sort, which takes 9.00× as long at reducers=64 as at reducers=4",
		"receives 4.00× the records", "charts/sum-the-fullest-reducers.svg",
		"| 10.0 ms | 100 ms | 10.0× |", "<b>held</b> · 7. The external aggregator", "!## History")
}

func TestHeadline(t *testing.T) {
	sources, err := Load(put(t, filepath.Join(t.TempDir(), "full.txt"), saved(t, everything())))
	check(t, err)
	headline, _ := Headline(sources)
	wantAll(t, headline, "| the best other design | **2.00×** | 1–1–0 |", "| DuckDB (peers) | **0.80×** | 0–0–1 |", "!too few")
}

func TestTooFewSamplesAreNeitherATieNorAWin(t *testing.T) {
	earlier, run := runOf("b", 1, took("sum", "tuned", 900)), everything()
	for _, r := range run.Results {
		r.Samples = r.Samples[:min(len(r.Samples), stats.FewestSamples-1)]
	}
	wantAll(t, reportOn(t, saved(t, run), saved(t, earlier))["README.md"],
		"a.txt has too few samples to tell a real difference from noise: that takes 4 of each case.",
		"than Spark (peers), on too few samples to tell that from noise.",
		"| group | **tuned** | 198 ms | 1.00×? | sort |", "| hash → consolidated | 1.33× | cannot tell |", "| DuckDB (peers) | **0.80×** | cannot tell |",
		"too few samples to tell whether a step made jobs faster", "too few samples to tell whether the setting matters",
		"has 0 steps. For 1 case, a run has too few samples", "!tie 1", "!| tie", "!matters most", "!is fastest at")

	var text strings.Builder
	check(t, Print(&text, run, render.Text))
	wantAll(t, text.String(), "The run has too few samples", "best?", "12.0×?", "5.00×  too few samples to tell", "!tie 1")
	text.Reset()
	check(t, Print(&text, run, render.JSON))
	wantAll(t, text.String(), `"too_few_samples": true`, `!"tie": true`)
}

func TestSectionsNeedTheirData(t *testing.T) {
	wantAll(t, reportOn(t, saved(t, runOf("a", 1, took("sum", "mine", 7))))["README.md"],
		"| sum | mine | 7.00 ms |", "!## Findings", "!step", "!Sweeps", "!Peers", "!claim")
}

func TestHistoryMarksStepsOfOneJobOnOneMachine(t *testing.T) {
	elsewhere, otherInput := runOf("eeeeeee", 4, took("sum", "tuned", 900)), runOf("fffffff", 5, took("sum", "tuned", 500))
	elsewhere.Machine.Cores, otherInput.Results[0].InputDigest = 64, "other"
	files := reportOn(t,
		saved(t, runOf("ccccccc", 3, took("sum", "tuned", 130))), saved(t, runOf("aaaaaaa", 1, took("sum", "tuned", 103))),
		saved(t, runOf("bbbbbbb", 2, took("sum", "tuned", 100))), saved(t, elsewhere), saved(t, otherInput))
	wantAll(t, files["README.md"], "has 1 step.", "| tuned on sum | bbbbbbb | ccccccc | 100 ms | 130 ms | +30.0% |", "!History on machine 2")
	wantAll(t, files["charts/sum-history.svg"], "aaaaaaa", ">+30%<", "!eeeeeee", "!fffffff")
}

func TestPlainGoTestOutput(t *testing.T) {
	output := func(cpu string, ns int) string {
		return "goos: linux\ncpu: " + cpu + "\npkg: example.com/a\n" +
			strings.Repeat(fmt.Sprintf("BenchmarkSort/small-8 100 %d ns/op 2048 B/op\nBenchmarkSort/large-8 1 3000000 ns/op 0 B/op\n", ns), 6) +
			"pkg: example.com/b\nBenchmarkSort/small-8 100 50 ns/op\nPASS\n"
	}
	wantAll(t, reportOn(t, output("one", 1000), output("one", 1500), output("two", 9000))["README.md"],
		"3 benchmarks, from 50.0 ns (example.com/b Sort/small-8) to 3.00 ms", "| example.com/a Sort/small-8 | 1.50 µs |", "2.00 KiB",
		"has 1 step.", "| a | b | 1.00 µs | 1.50 µs | +50.0% |", "Benchmarks on machine 2", "!History on machine 2")
}

func TestBadFilesAreNamed(t *testing.T) {
	whole := saved(t, everything())
	for text, want := range map[string]string{
		"": "no benchmark results", "--- FAIL: BenchmarkX\nFAIL\n": "failed", whole[:strings.LastIndex(whole, "Benchmark")]: "cut short",
	} {
		_, err := Load(put(t, filepath.Join(t.TempDir(), "bad.txt"), text))
		wantAll(t, fmt.Sprint(err), "bad.txt", want)
	}
}

func checkWellFormed(t *testing.T, files Files) {
	t.Helper()
	safeName := regexp.MustCompile(`^(README\.md|index\.html|charts/[a-z0-9-]+\.svg)$`)
	for name, text := range files {
		if !safeName.MatchString(name) {
			t.Errorf("unsafe name %q", name)
		}
		wantAll(t, text, "!<img", "!NaN", "!Inf", "!%!")
		for decoder := xml.NewDecoder(strings.NewReader(text)); strings.HasSuffix(name, ".svg"); {
			if _, err := decoder.Token(); errors.Is(err, io.EOF) {
				break
			} else if err != nil {
				t.Fatalf("%s: %v", name, err)
			}
		}
	}
}

func TestNamesStayTextAndBytesRepeat(t *testing.T) {
	files := hostileReport(t)
	checkWellFormed(t, files)
	wantAll(t, files["README.md"], `&lt;img/src=x/onerror=console.error(1)&gt;\|\[a\](b)\*`)
	if !maps.Equal(files, hostileReport(t)) {
		t.Error("the same sources gave two reports")
	}
}

// Narrowed, interrupted and failed runs leave holes anywhere.
func TestAnyHolesInARun(t *testing.T) {
	random := testseed.Rand(t)
	statuses := []harness.Status{harness.OutOfMemory, harness.NotRun, harness.Failed, harness.WrongOutput, harness.Unsupported}
	for range 60 {
		var texts []string
		for range 2 {
			run := everything()
			keep, broken := random.Float64(), random.Float64()
			run.Results = append(slicex.Where(run.Results, func(*harness.Result) bool { return random.Float64() < keep }), took("last", "tuned", 1))
			for _, r := range run.Results {
				if random.Float64() < broken {
					r.Status, r.Samples = statuses[random.IntN(len(statuses))], nil
				}
			}
			texts = append(texts, saved(t, run))
		}
		checkWellFormed(t, reportOn(t, texts...))
	}
}

func TestWriteReplacesOnlyItsOwnFiles(t *testing.T) {
	dir := t.TempDir()
	large, small := reportOn(t, saved(t, everything())), reportOn(t, "BenchmarkX 1 5 ns/op\n")
	check(t, large.Write(dir))
	const stale = "charts/sum-time-by-phase.svg"
	put(t, filepath.Join(dir, "charts/kept.svg"), large[stale])
	check(t, small.Write(dir))
	left, err := filepath.Glob(filepath.Join(dir, "*", "*"))
	if check(t, err); len(left) != 1 || filepath.Base(left[0]) != "kept.svg" {
		t.Errorf("charts left: %v", left)
	}

	put(t, filepath.Join(dir, stale), "mine")
	wantAll(t, fmt.Sprint(large.Write(dir)), stale+" is not from bench report")
	changed := small.Differences(dir)
	if entries, _ := os.ReadDir(dir); len(changed) > 0 || len(entries) != 3 {
		t.Errorf("a refusal changed %v, and left %v", changed, entries)
	}
}

func TestASweepFromAnEventLogNamesSparksSettings(t *testing.T) {
	run := runOf("a", 1, took("sum", "sort", 10, "reducers=8"), took("sum", "sort", 20, "reducers=200"))
	for i, reducers := range []int{8, 200} {
		run.Results[i].Case.SparkSettings = harness.SparkSQL.Settings(reducers, "lz4")
	}
	wantAll(t, reportOn(t, saved(t, run))["README.md"], "| reducers=200 | spark.sql.shuffle.partitions=200 |", "spark.io.compression.codec=lz4")
}
