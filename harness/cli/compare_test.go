package cli

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/shufflebench/shufflebench/harness"
	"github.com/shufflebench/shufflebench/harness/internal/render"
	"github.com/shufflebench/shufflebench/shuffle"
)

func enterResultData(t *testing.T, folder string) {
	data := os.Getenv("SHUFFLEBENCH_DATA")
	if data == "" {
		t.Skip("SHUFFLEBENCH_DATA does not name the folder with the saved result files")
	}
	t.Chdir(filepath.Join(data, folder))
}

func TestCompareOnSavedFiles(t *testing.T) {
	enterResultData(t, "results")
	const slower = "regression: Encode-8: sec/op 1.001µs → 1.200µs"
	for _, c := range []struct {
		args string
		code int
		says string
	}{
		{"base.txt same.txt", 0, "bench gate measures both"},
		{"base.txt slow.txt", 1, slower},
		{"base.txt slow-crlf-bom.txt", 1, slower},
		{"base.txt slow-utf16.txt", 1, slower},
		{"base.txt slow-go-test-json.txt", 1, slower},
		{"base.txt slow-new-header-key.txt", 1, slower},
		{"base.txt slow.txt --accept Encode=25%", 0, "accepted: Encode-8"},
		{"base.txt slow.txt --accept Encode=15%", 1, slower},
		{"base.txt slow.txt --threshold 30%", 0, "pass at a threshold of 30%"},
		{"base.txt slow-log-in-line.txt", 2, "slow-log-in-line.txt:5:"},
		{"base.txt failed.txt", 2, "failed.txt:15: BenchmarkDecode failed"},
		{"base.txt cut-short.txt", 2, "cut-short.txt:24:"},
		{"base.txt nan.txt", 2, "nan.txt:7:"},
		{"base.txt empty.txt", 2, "empty.txt:"},
		{"base.txt other-cpu.txt", 2, "--ignore-machine"},
		{"base.txt other-cpu.txt --ignore-machine", 0, "headers differ: cpu"},
		{"base-three-samples.txt slow-three-samples.txt", 3, "needs 5 samples a side"},
		{"base-allocs.txt allocs-from-zero.txt", 1, "allocs/op 0 → 1"},
	} {
		judge(t, c.code, strings.Fields("compare "+c.args)...).says(c.says)
	}
}

func TestCompareGivesBenchstatsFigures(t *testing.T) {
	enterResultData(t, "benchstat")
	judge(t, 1, "compare", "new.txt", "old.txt")
	want, err := os.ReadFile("csvOldNew.stdout")
	if err != nil {
		t.Fatal(err)
	}
	for _, row := range judge(t, 0, "compare", "old.txt", "new.txt", "--format", "json").rows() {
		line := fmt.Sprintf(`(?m)^%s,%v,\d+%%,%v,\d+%%,(~|%s),p=%.3f n=%d$`, row.Name, row.Base, row.Head, regexp.QuoteMeta(fmt.Sprintf("%+.2f%%", 100*row.Change)), row.P, row.N)
		if !regexp.MustCompile(line).Match(want) {
			t.Errorf("benchstat has no line like %s", line)
		}
	}

	if want, err = os.ReadFile("crcIgnore.stdout"); err != nil {
		t.Fatal(err)
	}
	j := judge(t, 1, "compare", "crc-old.txt", "crc-new.txt").says("regression: CRC32/poly=Koopman/size=1kB/align=1-8")
	// benchstat scales a row's two medians alike, so one may differ in form from ours.
	lines := regexp.MustCompile(`(?m)^CRC32/poly=(\S+) +\S+ ± (\d+%) +\S+ ± (\d+%) +(\S+) \(p=(\S+) n=10\)`).FindAllStringSubmatch(string(want), -1)
	for _, m := range lines {
		change := strings.Replace(regexp.QuoteMeta(m[4]), "~", `\S+`, 1)
		if line := fmt.Sprintf(`(?m)^%s +\S+ ±%s +\S+ ±%s +%s +%s `, m[1], m[2], m[3], change, m[5]); !regexp.MustCompile(line).MatchString(j.stdout) {
			t.Errorf("no line like %s", line)
		}
	}
	if len(lines) != 72 {
		t.Errorf("checked %d rows of 72", len(lines))
	}
}

func TestCompareOnRunsOfOtherJobs(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, change := range map[string]func(*harness.Result){
		"a": func(*harness.Result) {},
		"b": func(r *harness.Result) { r.InputDigest = "b" },
		"c": func(r *harness.Result) { r.Case.Reducers, r.Case.Memory, r.Case.Codec = 64, 1024, shuffle.LZ4 },
	} {
		var saved bytes.Buffer
		result := &harness.Result{
			Case: harness.Case{Impl: "hash", Workload: "w", Settings: shuffle.Settings{Cores: 2}}, Status: harness.OK, InputDigest: "a",
			Samples: slices.Repeat([]harness.Metrics{{harness.WallNs: 100}}, 5),
		}
		change(result)
		if err := (&harness.Run{Results: []*harness.Result{result}}).Write(&saved); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, saved.Bytes(), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	judge(t, 0, "compare", "a", "a")
	judge(t, 3, "compare", "a", "b").says("not-comparable: Shuffle/workload=w/impl=hash-2: its input changed")
	judge(t, 3, "compare", "a", "c").says("its reducers changed from 0 to 64; its memory changed from 0 to 1024; its compress changed from none to lz4")
}

// writeResultFiles makes two files of that many benchmarks, with 2% of noise.
func writeResultFiles(tb testing.TB, name string, benchmarks, samples int) (paths []string) {
	r := rand.New(rand.NewPCG(1, 1))
	tb.Chdir(tb.TempDir()) // benchstat would take a "=" in the folder's name for a label
	paths = []string{"old.txt", "new.txt"}
	for _, path := range paths {
		var text bytes.Buffer
		for i := range benchmarks * samples {
			fmt.Fprintf(&text, "Benchmark%s/n=%d-8\t1000\t%.1f ns/op\t64 B/op\t2 allocs/op\n", name, i/samples, 5000+100*r.NormFloat64())
		}
		if err := os.WriteFile(path, text.Bytes(), 0o600); err != nil {
			tb.Fatal(err)
		}
	}
	return paths
}

func TestCompareKeepsNamesAsTextAndFits(t *testing.T) {
	paths := writeResultFiles(t, "<img>|[a](b)\x1b[2J"+strings.Repeat("x", 120), 305, 1) // five more than a table shows
	for line := range strings.Lines(judge(t, 3, "compare", paths[0], paths[1]).says("615 less urgent rows are left out", "and 895 more").stdout) {
		if utf8.RuneCountInString(line) > render.Width+1 || strings.Contains(line, "\x1b") {
			t.Fatalf("printed %q", line)
		}
	}
	if out := judge(t, 3, "compare", paths[0], paths[1], "--format", "markdown").stdout; strings.Contains(out, "<img>") || strings.Contains(out, "[a](b)") {
		t.Errorf("a name became markup:\n%.600s", out)
	}
}

// BenchmarkCompare runs bench compare and benchstat, as processes, on the same files.
func BenchmarkCompare(b *testing.B) {
	bin := b.TempDir()
	if out, err := exec.Command("go", "build", "-o", bin+"/", "../../cmd/bench", "golang.org/x/perf/cmd/benchstat").CombinedOutput(); err != nil {
		b.Fatalf("%v\n%s", err, out)
	}
	for _, size := range [][2]int{{2, 10}, {100, 10}, {1000, 10}, {100_000, 10}, {1000, 1000}, {1, 1_000_000}} {
		b.Run(fmt.Sprintf("benchmarks=%d/samples=%d", size[0], size[1]), func(b *testing.B) {
			paths := writeResultFiles(b, "Case", size[0], size[1])
			for _, tool := range [][]string{{"benchstat"}, {"bench", "compare"}} {
				b.Run("tool="+tool[0], func(b *testing.B) {
					for b.Loop() {
						cmd := exec.Command(filepath.Join(bin, tool[0]), append(tool[1:], paths...)...)
						cmd.Stdout = io.Discard
						err := cmd.Run()
						if code := cmd.ProcessState.ExitCode(); code != exitOK && (tool[0] != "bench" || code != exitFailed && code != exitInconclusive) {
							b.Fatal(err)
						}
					}
				})
			}
		})
	}
}
