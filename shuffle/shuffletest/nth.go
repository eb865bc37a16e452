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

	"github.com/shufflebench/shufflebench/internal/transport"
	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/engine"
	"github.com/shufflebench/shufflebench/shuffle/faults"
	"github.com/shufflebench/shufflebench/shuffle/vfs"
)

// A trap lets operations pass until the nth.
type trap struct {
	n      int64
	passed atomic.Int64
}

func (t *trap) springs() bool { return t.passed.Add(1) == t.n }
func (t *trap) sprung() bool  { return t.passed.Load() >= t.n }

// everyN runs a job for each n, until it has fewer operations than that.
// The job must be right, or fail with the excuse.
func (s suite) everyN(c Case, excuse error, set func(*engine.Config, *trap)) error {
	for n := int64(1); ; n++ {
		t, trapped := &trap{n: n}, c
		set(&trapped.Config, t)
		if _, err := CheckCase(s.ctx, s.impl, trapped); err != nil && (!t.sprung() || !errors.Is(err, excuse)) {
			return fmt.Errorf("when operation %d fails: %w", n, err)
		}
		switch {
		case t.sprung():
		case n == 1:
			return fmt.Errorf("%w: the job has no such operation", errNothingToBreak)
		default:
			return nil
		}
	}
}

func (s suite) small() Case {
	c := s.roomy(shuffle.Group, random(pairs, 2, 60, 40))
	c.Config.Reducers, c.Config.Cores, c.Config.Memory = 2, 2, 8<<20
	return c
}

// failFiles fails the operations that strikes picks. The removal of the folder
// is spared, or nothing could clean up.
func (s suite) failFiles(cause error, strikes func(vfs.Op, *trap) bool) error {
	set := func(cfg *engine.Config, t *trap) {
		cfg.FS = vfs.Hooked{FS: vfs.OS{}, Hook: func(op vfs.Op, name string) error {
			if op != vfs.OpRemoveAll && strikes(op, t) {
				return &os.PathError{Op: string(op), Path: name, Err: cause}
			}
			return nil
		}}
	}
	err := s.everyN(s.small(), cause, set)
	if errors.Is(err, errNothingToBreak) && s.impl.Spills {
		err = s.everyN(s.spilling(), cause, set)
	}
	return err
}

func (s suite) everyFileOperation() error {
	return s.failFiles(syscall.EIO, func(_ vfs.Op, t *trap) bool { return t.springs() })
}

// The disk fills at the nth write or close, and stays full.
func (s suite) fullDisk() error {
	return s.failFiles(syscall.ENOSPC, func(op vfs.Op, t *trap) bool {
		return (op == vfs.OpWrite || op == vfs.OpClose) && (t.springs() || t.sprung())
	})
}

// One reset must not fail a job.
func (s suite) everySocketOperation() error { return s.everyN(s.small(), nil, resetSocket) }

// resetSocket counts as an operation a dial, or some bytes in either direction.
func resetSocket(cfg *engine.Config, t *trap) {
	cfg.Listen = strikeMidway(faults.Reset, t)
	cfg.Dial = func(ctx context.Context, addr string) (net.Conn, error) {
		if t.springs() {
			return nil, syscall.ECONNREFUSED
		}
		return transport.DialTCP(ctx, addr)
	}
}

// On a busy machine a peer that is only slow may also run out of so little patience.
func (s suite) everyStall() error {
	err := s.everyN(s.small(), os.ErrDeadlineExceeded, func(cfg *engine.Config, t *trap) {
		cfg.Listen, cfg.PeerTimeout = strikeMidway(faults.Stall, t), 15*time.Millisecond
	})
	if errors.Is(err, os.ErrDeadlineExceeded) { // in the last job, where nothing stalled
		return nil
	}
	return err
}

func strikeMidway(kind faults.Kind, t *trap) func() (net.Listener, error) {
	return faults.Proxy(nil, func(size int) (faults.Blow, bool) { return faults.Blow{Kind: kind, At: size / 2}, t.springs() })
}
