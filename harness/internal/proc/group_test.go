package proc

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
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
	p, err := g.Start(exec.Command("sh", "-c", script))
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

func TestAskEndsWithItsContext(t *testing.T) {
	p := start(t, "exec sleep 60")
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	if _, _, err := p.Ask(ctx, "hello", "reply"); !errors.Is(err, context.DeadlineExceeded) || p.Running() {
		t.Errorf("got %v", err)
	}
}

// The parent is this test again. Its child holds our pipe open for as long as it lives.
func TestKilledParentLeavesNothing(t *testing.T) {
	const variable = "CHILD_TEST_DIR"
	if dir := os.Getenv(variable); dir != "" {
		g, err := NewGroup(dir)
		if err != nil {
			t.Fatal(err)
		}
		deaf := g.Adopt(exec.Command("sh", "-c", "touch file; echo started; exec sleep 600"))
		deaf.Stdout = os.Stdout
		t.Fatal(deaf.Run())
	}
	dir := t.TempDir()
	parent := exec.Command(os.Args[0], "-test.run", t.Name())
	parent.Env = append(os.Environ(), fmt.Sprint(variable, "=", dir))
	out, err := parent.StdoutPipe()
	if err == nil {
		err = parent.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	defer parent.Wait() //nolint:errcheck // it was killed
	if line, err := bufio.NewReader(out).ReadString('\n'); line != "started\n" {
		t.Fatal(line, err)
	}
	if err := errors.Join(parent.Process.Kill(), out.(*os.File).SetDeadline(time.Now().Add(time.Minute))); err != nil {
		t.Fatal(err)
	}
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
