package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/shufflebench/shufflebench/internal/testrepo"
)

// enterGateRepo moves into a new repository, and checks at the end that no
// scratch folder is left.
func enterGateRepo(t *testing.T) *testrepo.Repo {
	r, scratch := testrepo.New(t), t.TempDir()
	t.Chdir(r.Dir)
	t.Setenv("TMPDIR", scratch)
	t.Cleanup(func() {
		if left, _ := filepath.Glob(filepath.Join(scratch, "*")); len(left) > 0 {
			t.Errorf("left behind: %v", left)
		}
	})
	return r
}

// printsTimes is a script that prints a benchmark for each name and time.
func printsTimes(results ...any) string {
	var script strings.Builder
	for i := 0; i < len(results); i += 2 {
		fmt.Fprintf(&script, "echo 'Benchmark%s 1 %d ns/op'\n", results[i], results[i+1])
	}
	return script.String()
}

func TestGateOnCommands(t *testing.T) {
	r := enterGateRepo(t)
	r.Commit("base", "run.sh", printsTimes("Same", 100, "Slow/a=1,b-8", 100, "Gone", 1))
	r.Write("run.sh", printsTimes("Same", 100, "Slow/a=1,b-8", 130, "New", 1))
	gate := []string{"gate", "--base", "HEAD", "--base-cmd", "sh run.sh", "--head-cmd", "sh run.sh"}
	out := t.TempDir()
	saved := []string{"compare", filepath.Join(out, "base.txt"), filepath.Join(out, "head.txt"), "--format=json"}

	j := judge(t, 1, append(gate, "--keep-going", "--format=json", "--threshold=6%", "--out", out)...).
		hasRows("sec/op", "Same pass", "Slow/a=1,b-8 regression", "New added", "Gone removed")
	if again := judge(t, 1, saved...).says(`"paired": true`, `"threshold": 0.06`); !reflect.DeepEqual(again.rows(), j.rows()) {
		t.Errorf("the gate said %+v, and compare %+v", j.rows(), again.rows())
	}
	judge(t, 3, append(gate, "--accept", "a=1=40%", "--out", out)...).says("accepted: Slow/a=1,b-8", "removed: Gone")
	judge(t, 3, saved...)
	judge(t, 0, append(gate, "--bench", "Same|New")...)
	judge(t, 1, gate...).says(`--head-cmd 'sh run.sh' --bench '^Slow/a=1,b-8$'`)
	judge(t, 3, append(gate, "--budget=1ns")...).says("needs about --budget")
	judge(t, 2, append(gate, "--base=nowhere")...).says(`"nowhere" is not a commit`)

	for script, want := range map[string]string{
		"echo oops >&2; exit 7":              "--head-cmd failed: exit status 7: oops",
		"printf 'BenchmarkSame 1 10'":        "the output of --head-cmd:1:",
		printsTimes("Other", 1):              "no benchmark in common",
		printsTimes("Same", 1) + "echo FAIL": "the run failed",
	} {
		r.Write("run.sh", script)
		judge(t, 2, gate...).says(want)
	}
	r.Write("run.sh", "sleep 600")
	judge(t, 2, append(gate, "--timeout=50ms")...).says("raise --timeout")
}

func TestARegressionWhoseNameIsNotUTF8(t *testing.T) {
	enterGateRepo(t)
	gate := []string{"gate", "--base-cmd", printsTimes("Caf\xe9", 100), "--head-cmd", printsTimes("Caf\xe9", 200)}
	judge(t, 1, gate...).says("--bench '^Caf\ufffd$'")
	judge(t, 1, append(gate, "--bench", "^Caf\ufffd$")...)
}

func TestGateStopsWhenInterrupted(t *testing.T) {
	enterGateRepo(t)
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if code := Execute(ctx, Builtin(), []string{"gate", "--base-cmd", "sleep 600", "--head-cmd", "sleep 600"}, io.Discard, io.Discard); code != exitUsage {
		t.Errorf("exit %d", code)
	}
}

func TestRepeatCommandSurvivesTheShell(t *testing.T) {
	words := []string{"plain", "", "it's $HOME `id` \"x\" *", "a;b\\"}
	out, err := exec.Command("sh", "-c", `printf '%s\n' `+quoteWords(words)).Output()
	if err != nil || string(out) != strings.Join(words, "\n")+"\n" {
		t.Errorf("got %q, %v", out, err)
	}
}

func TestGateOnASuite(t *testing.T) {
	source, err := os.ReadFile("testdata/gate/harness.go")
	if err != nil {
		t.Fatal(err)
	}
	entry := func(name, input, maps, sample string) string {
		return fmt.Sprintf(`{"name": %q, "input": %q, "flags": ["--maps", %q], "case": %s}`, name, input, maps, sample)
	}
	ok := func(ns, files int) string {
		return fmt.Sprintf(`{"status": "ok", "metrics": {"ns/op": %d, "map-sec/op": %[1]de-10, "files": %d}}`, ns, files)
	}
	cases := func(entries ...string) string { return "[" + strings.Join(entries, ",") + "]" }
	const wrong, full = `{"status": "wrong output", "detail": "a row is missing"}`, `{"status": "out of memory"}`
	usual := ok(100, 8)
	var base []string
	for _, name := range []string{"Slow", "Files", "Input", "Shape", "Wrong", "Full", "Gone"} {
		base = append(base, entry(name, "a", "4", usual))
	}
	r := enterGateRepo(t)
	empty := r.Commit("nothing yet")
	r.Commit("base", "go.mod", "module m\ngo 1.23\n", "mine/main.go", string(source),
		"cases.json", cases(append(base, entry("Fixed", "a", "4", wrong), entry("AlwaysFull", "a", "4", full))...))
	gate := []string{"gate", "--main", "./mine", "--layouts=1", "--profile-time=0", "--keep-going", "--format=json"}

	r.Write("cases.json", cases(entry("Slow", "a", "4", ok(130, 8)), entry("Files", "a", "4", ok(100, 9)), entry("Input", "b", "4", usual),
		entry("Shape", "a", "5", usual), entry("New", "a", "4", usual), entry("NewAndWrong", "a", "4", wrong), entry("Wrong", "a", "4", wrong),
		entry("Full", "a", "4", full), entry("Fixed", "a", "4", usual), entry("AlwaysFull", "a", "4", full)))
	j := judge(t, 1, gate...).hasRows("files", "Slow pass", "Files regression").
		says("its --maps changed from 4 to 5", "wrong output: a row is missing", `"moved": [ { "name": "Slow", "unit": "sec/op"`, `}, { "name": "Slow", "unit": "map-sec/op"`)
	got := map[string]string{}
	for _, row := range j.rows() {
		if row.Unit == "sec/op" {
			got[row.Name] = row.Verdict
		}
	}
	if want := map[string]string{
		"Slow": "regression", "Files": "inconclusive", "Input": "not-comparable", "Shape": "not-comparable", "New": "added", "NewAndWrong": "regression",
		"Wrong": "regression", "Full": "regression", "Fixed": "not-comparable", "AlwaysFull": "pass", "Gone": "removed",
	}; !reflect.DeepEqual(got, want) {
		t.Errorf("got  %v\nwant %v", got, want)
	}
	judge(t, 0, append(gate, "--base", empty, "--bench", "Slow")...).hasRows("sec/op", "Slow added").says("has no ./mine")

	// A base that never knew the protocol has nothing yet. One that dies has.
	const knows = "\nvar command = \"_worker-v1\"\nfunc init() { os.Setenv(\"COMMAND\", command) }\n"
	old := r.Commit("old", "mine/main.go", "package main\nfunc main() { println(\"unknown command\") }\n")
	dies := r.Commit("dies", "mine/main.go", string(source)+knows+"func init() { println(\"no licence\"); os.Exit(1) }\n")
	r.Write("mine/main.go", string(source)+knows)
	judge(t, 0, append(gate, "--base", old, "--bench", "Slow")...).hasRows("sec/op", "Slow added").says("has no harness that serves")
	judge(t, 2, append(gate, "--base", dies)...).says("no licence")
}

func TestBisect(t *testing.T) {
	r := enterGateRepo(t)
	var commits []string
	for i := range 16 {
		script := printsTimes("Steady", 100, "Slow", 100+30*min(1, i/11))
		if i == 8 {
			script = "exit 1"
		}
		commits = append(commits, r.Commit(fmt.Sprint("change ", i), "run.sh", script))
	}
	bisect := func(code, good, bad int) judgement {
		return judge(t, code, "bisect", "--base-cmd", ". ./run.sh", "--head-cmd", ". ./run.sh", "--good", commits[good], "--bad", commits[bad])
	}
	bisect(0, 0, 15).says("Slow regressed in sec/op with this commit: - "+commits[11][:12]+" change 11", "skipped "+commits[8][:12])
	bisect(2, 0, 5).says("is not slower than")
	bisect(2, 5, 0).says("does not come before")
	commits = append(commits, r.Commit("broken", "run.sh", "exit 1"), r.Commit("mended", "run.sh", printsTimes("Slow", 200)))
	bisect(3, 15, 17).says("with one of these commits", "broken", "mended")
}

func TestCalibrate(t *testing.T) {
	enterGateRepo(t)
	// Process IDs make the noise: a few percent.
	judge(t, 0, "calibrate", "--head-cmd", "echo BenchmarkA 1 $((1000 + $$ * 7 % 50)) ns/op", "--budget=1ns", "--gate-budget=2m").
		says("one benchmark 5% slower", "Smallest slowdown seen: ", "caught in 95% of replays")
}
