package proc

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

func TestFailureQuotesTheMessage(t *testing.T) {
	for script, want := range map[string]string{
		"echo out; echo '# pkg' >&2; echo a.go:1: bad >&2; exit 2": "exit status 2: a.go:1: bad",
		"seq 1 100000; exit 1": "exit status 1: 99998; 99999; 100000",
	} {
		if _, err := (Command{Args: []string{"sh", "-c", script}}).Output(t.Context()); err == nil || err.Error() != want {
			t.Errorf("%s: got %v, want %s", script, err, want)
		}
	}
}

// The grandchild holds a named pipe open, which reaches its end only once it is dead.
func TestNoGrandchildSurvives(t *testing.T) {
	for script, want := range map[string]error{
		"exec 3>pipe; sleep 600 & wait":          errors.New("cancelled"),
		"exec 3>pipe; sleep 600 >&- 2>&- & true": nil,
	} {
		dir := t.TempDir()
		if err := syscall.Mkfifo(filepath.Join(dir, "pipe"), 0o600); err != nil {
			t.Fatal(err)
		}
		ctx, cancel := context.WithCancelCause(t.Context())
		done := make(chan error, 1)
		go func() {
			_, err := Command{Dir: dir, Args: []string{"sh", "-c", script}}.Output(ctx)
			done <- err
		}()
		pipe, err := os.Open(filepath.Join(dir, "pipe"))
		if err != nil {
			t.Fatal(err)
		}
		if want != nil {
			cancel(want)
		}
		_, err = io.ReadAll(pipe)
		if got := <-done; errors.Join(err, pipe.Close()) != nil || !errors.Is(got, want) {
			t.Errorf("%s: got %v and %v", script, got, err)
		}
		cancel(nil)
	}
}
