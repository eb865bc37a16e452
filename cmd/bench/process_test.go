package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/shufflebench/shufflebench/harness"
)

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting until " + what)
		}
	}
}

// A stuck run has taken one sample, and its second hangs with files on disk.
type stuck struct {
	*exec.Cmd
	child        int
	scratch, out string
	output       strings.Builder
}

func startStuck(t *testing.T) *stuck {
	dir := t.TempDir()
	s := &stuck{scratch: t.TempDir(), out: filepath.Join(dir, "out.txt")}
	s.Cmd = exec.CommandContext(t.Context(), "faulty", "run", "--impl", "hangs", "--workload", "sum-zipf",
		"--records", "100", "--reducers", "1", "--dir", s.scratch, "--out", s.out)
	s.Env = append(s.Environ(), "HANG_AFTER="+filepath.Join(dir, "first"), "HUNG="+filepath.Join(dir, "hung"))
	s.Stdout, s.Stderr = &s.output, &s.output
	if err := s.Start(); err != nil {
		t.Fatal(err)
	}
	eventually(t, "a sample hangs", func() bool {
		text, _ := os.ReadFile(filepath.Join(dir, "hung"))
		_, err := fmt.Sscanf(string(text), "%d\n", &s.child)
		return err == nil
	})
	return s
}

func TestASignalKeepsTheSamplesAndLeavesNothing(t *testing.T) {
	for _, signal := range []os.Signal{os.Interrupt, syscall.SIGTERM} {
		s := startStuck(t)
		if err := s.Process.Signal(signal); err != nil {
			t.Fatal(err)
		}
		if err := s.Wait(); s.ProcessState.ExitCode() != 2 {
			t.Errorf("%v: %v", signal, err)
		}
		if text := s.output.String(); !strings.Contains(text, "\nhangs  ") || !strings.Contains(text, "cut short") || !strings.HasSuffix(text, "bench: interrupted\n") {
			t.Errorf("printed:\n%s", text)
		}
		saved, _ := os.ReadFile(s.out)
		if run, err := harness.Read(strings.NewReader(string(saved)), s.out); err != nil || !run.Interrupted || len(run.Results[0].Samples) != 1 {
			t.Errorf("%v in:\n%s", err, saved)
		}
		if left, _ := os.ReadDir(s.scratch); len(left) > 0 || syscall.Kill(s.child, 0) == nil {
			t.Errorf("left %v, or process %d", left, s.child)
		}
	}
}

func TestASampleCleansUpWhenItsParentDies(t *testing.T) {
	s := startStuck(t)
	samples := func() int {
		found, _ := filepath.Glob(filepath.Join(s.scratch, "*", "sample-*"))
		return len(found)
	}
	if samples() != 1 {
		t.Fatal("the sample has no folder")
	}
	if err := s.Process.Kill(); err != nil || s.Wait() == nil {
		t.Fatal("the parent was not killed:", err)
	}
	eventually(t, "the sample's folder is gone", func() bool { return samples() == 0 })
}

func TestTheNextRunRemovesWhatAKilledOneLeft(t *testing.T) {
	s := startStuck(t)
	leftAfterARun := func() int {
		next := exec.CommandContext(t.Context(), "bench", "run", "--impl", "sort", "--workload", "sum-zipf", "--records", "100",
			"--count", "1", "--dir", s.scratch, "--out", s.out+".next")
		if output, err := next.CombinedOutput(); err != nil {
			t.Errorf("%v:\n%s", err, output)
		}
		left, _ := os.ReadDir(s.scratch)
		return len(left)
	}
	if left := leftAfterARun(); left != 1 {
		t.Errorf("a live run has %d folders", left)
	}
	if err := errors.Join(syscall.Kill(s.child, syscall.SIGSTOP), s.Process.Kill(), syscall.Kill(s.child, syscall.SIGKILL)); err != nil {
		t.Fatal(err)
	}
	_ = s.Wait() // it was killed
	if left := leftAfterARun(); left != 0 {
		t.Errorf("%d folders are left", left)
	}
}

func TestBenchstatComparesImplementationsAndCommits(t *testing.T) {
	dir := t.TempDir()
	old, newer := filepath.Join(dir, "old"), filepath.Join(dir, "new")
	text := output(t, "faulty", "run", "--suite", "testdata/tiny.toml", "--impl", "tuned", "--impl", "chatty, a=b/c-8",
		"--records", "0,100", "--count", "2", "--format", "go", "--out", old)
	changed := strings.NewReplacer(`"commit":"`, `"commit":"f00d`, `"go":"`, `"go":"newer`, `"time":"2`, `"time":"3`).Replace(text)
	if err := os.WriteFile(newer, []byte(changed), 0o600); err != nil || changed == text {
		t.Fatal("no other commit's file:", err)
	}
	units := strings.Count(text, "\nUnit ")
	for _, args := range [][]string{{"-col", "/impl", old}, {old, newer}} {
		table := output(t, "go", append([]string{"tool", "benchstat"}, args...)...)
		if n := strings.Count(table, "vs base"); n == 0 || n != units || strings.Count(table, "\n\n") != n-1 || strings.Contains(table, "vary in") {
			t.Errorf("benchstat %v compared %d of %d units:\n%.2000s", args, n, units, table)
		}
	}
}

// output is that of a command that must succeed, and complain of nothing but what it reads.
func output(t *testing.T, name string, args ...string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), name, args...)
	cmd.Stderr = &stderr
	text, err := cmd.Output()
	for line := range strings.Lines(stderr.String()) {
		if !strings.HasPrefix(line, "bench: ") && !strings.HasPrefix(line, "go: downloading") {
			err = errors.Join(err, errors.New("unexpected message"))
		}
	}
	if err != nil {
		t.Fatalf("%s %q: %v\n%s%s", name, args, err, text, &stderr)
	}
	return string(text)
}

func TestARunFitsALimitOnAddressSpace(t *testing.T) {
	limited := func(args string) ([]byte, error) {
		return exec.CommandContext(t.Context(), "sh", "-c", "ulimit -v 2000000 && exec bench "+args).CombinedOutput()
	}
	if out, err := limited("list"); err != nil {
		t.Skipf("this build cannot start under the limit: %s", out)
	}
	// Whether the run fits depends on how many threads the runtime starts, but it must not crash.
	out, err := limited("run --impl tuned --workload sum-uniform --records 2M --cores 2 --memory 4GiB --count 1")
	if text := string(out); strings.Contains(text, "goroutine ") || err != nil && !strings.Contains(text, "memory") && !strings.Contains(text, "pthread_create") {
		t.Errorf("%v: %s", err, out)
	}
}
