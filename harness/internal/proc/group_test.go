package proc

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

func start(t *testing.T, script string) *Process {
	t.Helper()
	g, err := NewGroup(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := g.Close(); err != nil {
			t.Error(err)
		}
		if _, err := os.Stat(g.Dir); err == nil {
			t.Error("the folder is left")
		}
	})
	p, err := g.Start(Command{Args: []string{"sh", "-c", script}, Unset: []string{"UNWANTED"}})
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestAsk(t *testing.T) {
	p := start(t, `read -r x; echo noise >&2; echo "reply $x"; read -r x; echo "Error: no more"; printf '\tat somewhere\n'; exit 3`)
	before, rest, err := p.Ask(t.Context(), "hello", "reply ")
	if err != nil || rest != "hello" || !slices.Equal(before, []string{"noise"}) {
		t.Fatalf("got %q, %q, %v", before, rest, err)
	}
	if _, _, err = p.Ask(t.Context(), "again", "reply "); err == nil || !strings.HasSuffix(err.Error(), "Error: no more") || p.Running() {
		t.Errorf("after the process ended: %v", err)
	}
}

func TestUnsetIsNotInherited(t *testing.T) {
	t.Setenv("UNWANTED", "1")
	t.Setenv("UNWANTED_NOT", "2")
	if _, got, err := start(t, `echo "reply $UNWANTED$UNWANTED_NOT"`).Ask(t.Context(), "", "reply "); got != "2" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestAskEndsWithItsContext(t *testing.T) {
	p := start(t, "exec sleep 60")
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	if _, _, err := p.Ask(ctx, "hello", "reply"); !errors.Is(err, context.DeadlineExceeded) || p.Running() {
		t.Errorf("got %v", err)
	}
}

// The parent is this test again. Its child holds a named pipe open for as long as it lives.
func TestKilledParentLeavesNothing(t *testing.T) {
	const variable = "CHILD_TEST_DIR"
	if dir := os.Getenv(variable); dir != "" {
		g, err := NewGroup(dir)
		if err != nil {
			t.Fatal(err)
		}
		deaf, err := g.Start(Command{Args: []string{"sh", "-c", `touch file; exec 3>"$PIPE"; exec sleep 600`}})
		if err == nil {
			_, _, err = deaf.Ask(t.Context(), "", "no reply comes")
		}
		t.Fatal(err)
	}
	dir, pipe := t.TempDir(), filepath.Join(t.TempDir(), "pipe")
	parent := exec.Command(os.Args[0], "-test.run", t.Name())
	parent.Env = append(os.Environ(), variable+"="+dir, "PIPE="+pipe)
	if err := errors.Join(syscall.Mkfifo(pipe, 0o600), parent.Start()); err != nil {
		t.Fatal(err)
	}
	defer parent.Wait()       //nolint:errcheck // it was killed
	out, err := os.Open(pipe) // returns once the child has started
	if err := errors.Join(err, parent.Process.Kill()); err != nil {
		t.Fatal(err)
	}
	defer out.Close() //nolint:errcheck // it was only read
	if _, err := io.ReadAll(out); err != nil {
		t.Fatalf("the child lives on: %v", err)
	}
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		left, err := os.ReadDir(dir)
		if err == nil && len(left) == 0 {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("left: %v, %v", left, err)
		}
	}
}
