// Package child runs other programs so that none outlives its context.
package child

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"
)

// These bound what is kept of a child's standard output.
const (
	maxOutput  = 256 << 20
	maxChatter = 4 << 20
)

// A Command is a program to run.
type Command struct {
	Dir   string
	Env   []string // added to this process's
	Args  []string
	Stdin string
	// Chatty says that output past the limit is dropped, and is no error.
	Chatty bool
}

// An ExitError is a program that ran and failed.
type ExitError struct {
	Status string
	Output string // the end of its standard error, or else of its output
}

func (e *ExitError) Error() string {
	var lines []string
	for line := range strings.Lines(e.Output) {
		if strings.HasPrefix(line, "goroutine ") { // a panic's stacks
			break
		}
		// The go command heads its messages with "# package".
		if line = strings.TrimSpace(line); line != "" && !strings.HasPrefix(line, "# ") && len(lines) < 3 {
			lines = append(lines, fmt.Sprintf("%.300s", line))
		}
	}
	if len(lines) == 0 {
		return e.Status
	}
	return e.Status + ": " + strings.Join(lines, "; ")
}

// Output runs c, and returns its standard output even if it fails. Whatever c
// starts is killed with it. If ctx ends first, the error is its cause.
func (c Command) Output(ctx context.Context) ([]byte, error) {
	cmd := exec.CommandContext(ctx, c.Args[0], c.Args[1:]...)
	cmd.Dir = c.Dir
	cmd.Env = append(cmd.Environ(), c.Env...)
	stdout, stderr := &capped{limit: maxOutput}, &tail{}
	if c.Chatty {
		stdout.limit, stdout.drops = maxChatter, true
	}
	cmd.Stdout, cmd.Stderr = stdout, stderr
	if c.Stdin != "" {
		cmd.Stdin = strings.NewReader(c.Stdin)
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	killGroup := func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.Cancel = killGroup
	cmd.WaitDelay = 500 * time.Millisecond // for something left running that holds the pipes
	err := cmd.Run()
	if cmd.Process != nil {
		_ = killGroup() // fails when, as usual, nothing is left
	}
	exit, failed := errors.AsType[*exec.ExitError](err)
	switch {
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case stdout.overflowed:
		return nil, fmt.Errorf("%s printed more than %d MiB", c.Args[0], maxOutput>>20)
	case failed:
		output := stderr.kept
		if len(bytes.TrimSpace(output)) == 0 {
			output = lastLines(stdout.kept, 3)
		}
		return stdout.kept, &ExitError{exit.String(), string(output)}
	case errors.Is(err, exec.ErrWaitDelay):
		err = nil
	}
	return stdout.kept, err
}

// Text is Output without the space around it.
func (c Command) Text(ctx context.Context) (string, error) {
	out, err := c.Output(ctx)
	return strings.TrimSpace(string(out)), err
}

func lastLines(text []byte, n int) []byte {
	lines := bytes.SplitAfter(bytes.TrimSpace(text[max(0, len(text)-tailSize):]), []byte("\n"))
	return bytes.Join(lines[max(0, len(lines)-n):], nil)
}

type capped struct {
	kept       []byte
	limit      int
	drops      bool
	overflowed bool
}

func (w *capped) Write(p []byte) (int, error) {
	room := w.limit - len(w.kept)
	if w.overflowed = len(p) > room && !w.drops; w.overflowed {
		return 0, os.ErrClosed
	}
	w.kept = append(w.kept, p[:min(len(p), room)]...)
	return len(p), nil
}

const tailSize = 64 << 10

// A tail keeps at least the last tailSize bytes.
type tail struct{ kept []byte }

func (w *tail) Write(p []byte) (int, error) {
	if w.kept = append(w.kept, p...); len(w.kept) > 2*tailSize {
		w.kept = append(w.kept[:0], w.kept[len(w.kept)-tailSize:]...)
	}
	return len(p), nil
}
