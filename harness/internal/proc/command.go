// Package proc runs other programs, and leaves none of them behind.
//
// A [Command] describes a program. [Command.Run], [Command.Output] and [Command.Text] run it
// until it exits or the context ends. For a program that stays to answer many requests,
// [NewGroup] makes a [Group], and [Group.Start] returns a [Process] to ask. A child that is
// this same binary calls [WhileStdinOpen], so that it exits if its parent dies.
package proc

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"
)

// [Command.Output] keeps this much standard output, or less of a chatty command's.
const maxOutput, maxChattyOutput = 256 << 20, 4 << 20

// A Command is a program to run.
type Command struct {
	Dir   string
	Env   []string // KEY=VALUE, added to this process's environment
	Unset []string // keys that are not inherited
	Args  []string
	Stdin string
	// HoldStdin keeps standard input open after Stdin is written. The program can then
	// take the end of its input to mean that this process has died.
	HoldStdin bool
	// Chatty makes Output drop what is past its limit, where it would otherwise fail.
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

// build puts the program in a new process group. That spares it the terminal's Ctrl-C, which
// would look like a crash, and lets whatever it starts be killed with it.
func (c Command) build(ctx context.Context) *exec.Cmd {
	cmd := exec.CommandContext(ctx, c.Args[0], c.Args[1:]...)
	cmd.Dir, cmd.SysProcAttr = c.Dir, &syscall.SysProcAttr{Setpgid: true}
	inherited := slices.DeleteFunc(cmd.Environ(), func(variable string) bool {
		key, _, _ := strings.Cut(variable, "=")
		return slices.Contains(c.Unset, key)
	})
	cmd.Env = slices.Concat(inherited, c.Env)
	return cmd
}

// Run runs c to its end, and then kills whatever it left running. If ctx ends first, the
// error is the context's cause. A program that fails gives an [exec.ExitError].
func (c Command) Run(ctx context.Context, stdout, stderr io.Writer) error {
	cmd := c.build(ctx)
	cmd.Stdout, cmd.Stderr = stdout, stderr
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = 300 * time.Millisecond // for something left running that holds the pipes
	if c.HoldStdin {
		stdin, err := cmd.StdinPipe()
		if err != nil {
			return err
		}
		go io.WriteString(stdin, c.Stdin) //nolint:errcheck // if the program has died, its exit says why
	} else if c.Stdin != "" {
		cmd.Stdin = strings.NewReader(c.Stdin)
	}
	err := cmd.Run()
	if cmd.Process != nil {
		_ = cmd.Cancel() // fails when, as usual, nothing is left
	}
	switch {
	case err == nil, errors.Is(err, exec.ErrWaitDelay):
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	}
	return err
}

// Output is Run that returns the standard output, even if the program fails with an [ExitError].
func (c Command) Output(ctx context.Context) ([]byte, error) {
	stdout, stderr := &headWriter{limit: maxOutput}, &tailWriter{}
	if c.Chatty {
		stdout.limit, stdout.drops = maxChattyOutput, true
	}
	err := c.Run(ctx, stdout, stderr)
	if stdout.overflowed {
		return nil, fmt.Errorf("%s printed more than %d MiB", c.Args[0], maxOutput>>20)
	}
	if exit, failed := errors.AsType[*exec.ExitError](err); failed {
		output := stderr.kept
		if len(bytes.TrimSpace(output)) == 0 {
			output = lastLines(stdout.kept, 3)
		}
		err = &ExitError{exit.String(), string(output)}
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

// A headWriter keeps the first limit bytes. More is an error, unless it drops them.
type headWriter struct {
	kept       []byte
	limit      int
	drops      bool
	overflowed bool
}

func (w *headWriter) Write(p []byte) (int, error) {
	room := w.limit - len(w.kept)
	if w.overflowed = len(p) > room && !w.drops; w.overflowed {
		return 0, os.ErrClosed
	}
	w.kept = append(w.kept, p[:min(len(p), room)]...)
	return len(p), nil
}

const tailSize = 64 << 10

// A tailWriter keeps at least the last tailSize bytes.
type tailWriter struct{ kept []byte }

func (w *tailWriter) Write(p []byte) (int, error) {
	if w.kept = append(w.kept, p...); len(w.kept) > 2*tailSize {
		w.kept = append(w.kept[:0], w.kept[len(w.kept)-tailSize:]...)
	}
	return len(p), nil
}
