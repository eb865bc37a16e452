package shuffletest

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/shufflebench/shufflebench/internal/intercept"
	"github.com/shufflebench/shufflebench/internal/transport"
	"github.com/shufflebench/shufflebench/shuffle/engine"
	"github.com/shufflebench/shufflebench/shuffle/vfs"
)

// A trigger picks the nth operation of a job. Call next for each operation.
type trigger struct {
	n      int64
	passed atomic.Int64
}

func (t *trigger) next() bool    { return t.passed.Add(1) == t.n }
func (t *trigger) reached() bool { return t.passed.Load() >= t.n }

// everyN runs a job with a fault at its first operation, then at its second, and so on
// until there are no more. Each run must be right, or fail with the allowed error.
func (s suite) everyN(c Case, allowed error, set func(*engine.Config, *trigger)) error {
	for n := int64(1); ; n++ {
		t, faulty := &trigger{n: n}, c
		set(&faulty.Config, t)
		if _, err := CheckCase(s.ctx, s.impl, faulty); err != nil && (!t.reached() || !errors.Is(err, allowed)) {
			return fmt.Errorf("when operation %d fails: %w", n, err)
		}
		switch {
		case t.reached():
		case n == 1:
			return fmt.Errorf("%w: the job has no such operation", errNothingToBreak)
		default:
			return nil
		}
	}
}

// hookFiles returns the real file system under a hook. The engine's removal of a
// folder is left to succeed, or nothing could clean up.
func hookFiles(hook func(op intercept.FileOp, name string) error) vfs.FS {
	return intercept.Files{FS: vfs.OS{}, Hook: func(op intercept.FileOp, name string) error {
		if op == intercept.OpRemoveAll {
			return nil
		}
		return hook(op, name)
	}}
}

// failFiles fails the operations that fails picks.
func (s suite) failFiles(cause error, fails func(intercept.FileOp, *trigger) bool) error {
	set := func(cfg *engine.Config, t *trigger) {
		cfg.FS = hookFiles(func(op intercept.FileOp, name string) error {
			if fails(op, t) {
				return &os.PathError{Op: string(op), Path: name, Err: cause}
			}
			return nil
		})
	}
	err := s.everyN(s.small(), cause, set)
	if errors.Is(err, errNothingToBreak) && s.impl.Spills {
		err = s.everyN(s.spilling(), cause, set)
	}
	return err
}

func (s suite) everyFileOperation() error {
	return s.failFiles(syscall.EIO, func(_ intercept.FileOp, t *trigger) bool { return t.next() })
}

// The disk fills at the nth write or close, and stays full.
func (s suite) fullDisk() error {
	return s.failFiles(syscall.ENOSPC, func(op intercept.FileOp, t *trigger) bool {
		return (op == intercept.OpWrite || op == intercept.OpClose) && (t.next() || t.reached())
	})
}

// One reset must not fail a job.
func (s suite) everySocketOperation() error { return s.everyN(s.small(), nil, resetSocket) }

// resetSocket counts as an operation a dial, or some bytes in either direction.
func resetSocket(cfg *engine.Config, t *trigger) {
	cfg.Listen = injectMidway(intercept.Reset, t)
	cfg.Dial = func(ctx context.Context, addr string) (net.Conn, error) {
		if t.next() {
			return nil, syscall.ECONNREFUSED
		}
		return transport.DialTCP(ctx, addr)
	}
}

// The peer timeout is so short that, on a busy machine, it can also expire with no stall.
func (s suite) everyStall() error {
	err := s.everyN(s.small(), os.ErrDeadlineExceeded, func(cfg *engine.Config, t *trigger) {
		cfg.Listen, cfg.Patience = injectMidway(intercept.Stall, t), 15*time.Millisecond
	})
	if errors.Is(err, os.ErrDeadlineExceeded) { // in the last job, where nothing stalled
		return nil
	}
	return err
}

func injectMidway(kind intercept.Kind, t *trigger) func() (net.Listener, error) {
	return intercept.Proxy(nil, func(size int) (intercept.Fault, bool) { return intercept.Fault{Kind: kind, At: size / 2}, t.next() })
}
