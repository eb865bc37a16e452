package shuffletest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/shufflebench/shufflebench/internal/intercept"
	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/block"
	"github.com/shufflebench/shufflebench/shuffle/engine"
	"github.com/shufflebench/shufflebench/shuffle/faults"
	"github.com/shufflebench/shufflebench/shuffle/vfs"
)

// errorsReported looks for errors that are dropped, which checksums and retries
// would otherwise hide. Its jobs spill in maps and in each kind of reducer.
func (s suite) errorsReported() error {
	in, local := random(shuffle.Layout{Key: 8, Value: 2000}, 2, 200, 2000), s.small()
	local.Config.Executors, local.Config.Cores = 1, 1
	cases := []Case{local}
	for _, op := range s.reducingOps() {
		c := s.tight(op, 1, 1, in, in)
		c.Config.Reducers, c.Config.BufferSize, c.Config.Combine = 1, 16<<10, op == shuffle.Combine
		cases = append(cases, c)
	}
	// Jobs with peers come last, since less can be concluded from them.
	cases = append(cases, s.small(), s.spilling())
	tried := map[callStack]bool{}
	return findViolation(s.ctx, cases, func(c Case) error {
		if jobErr, wrong := s.outcome(c); jobErr != nil || wrong != nil {
			return s.failure(c, cmp.Or(jobErr, wrong))
		}
		if err := s.failEachCaller(c, tried); err != nil {
			return err
		}
		return cmp.Or(s.failEvery(intercept.OpOpen, c), s.failEvery(intercept.OpWrite, c), s.resetEachSocket(c))
	})
}

// outcome runs a job. It returns the error that the job ended with or, as wrong, that
// the job hung or gave the wrong records.
func (s suite) outcome(c Case) (jobErr, wrong error) {
	out := newCollector(false)
	t, err := run(s.ctx, s.impl, c, out)
	if err != nil || t.err != nil {
		return t.err, err
	}
	m, err := readModel(s.ctx, c.Inputs)
	if err != nil {
		return err, nil
	}
	return nil, verifyRecords(m.output(c), engine.OutputLayout(c.Config.Op, c.layouts()...), out.inOrder())
}

// failEvery finds errors that are dropped with no harm to the answer. A design may
// do without some file, but must report a disk that does not work at all.
func (s suite) failEvery(op intercept.FileOp, c Case) error {
	var failed, reported atomic.Bool
	c.Config.FS = intercept.Files{FS: vfs.OS{}, Hook: func(o intercept.FileOp, _ string) error {
		if o != op {
			return nil
		}
		failed.Store(true)
		return faults.ErrInjected
	}}
	jobErr, _ := s.with(intercept.Hooks{Failed: func(error) { reported.Store(true) }}).outcome(c)
	if failed.Load() && !reported.Load() && jobErr == nil {
		return violation(c, "it swallows errors: every %s of a file failed, and no task said so; return that error from the task", op)
	}
	return nil
}

func (s suite) resetEachSocket(c Case) error {
	for n := int64(1); ; n++ {
		t, reset := &trigger{n: n}, c
		resetSocket(&reset.Config, t)
		_, wrong := s.outcome(reset)
		if !t.reached() {
			return nil
		}
		if wrong != nil {
			return violation(c, "it swallows errors: a connection broke, and then %v; return the error of every dial, send and receive", wrong)
		}
	}
}

// failEachCaller runs the job again and again. Each time it fails one use of a
// file, the split or the sink, from a call stack that has not yet been tried.
func (s suite) failEachCaller(c Case, tried map[callStack]bool) error {
	for {
		f := &fault{tried: tried}
		c.Config.FS = intercept.Files{FS: vfs.OS{}, Hook: func(op intercept.FileOp, _ string) error {
			if op == intercept.OpRemoveAll { // the engine's own
				return nil
			}
			return f.inject("a file's " + string(op))
		}}
		jobErr, wrong := s.with(intercept.Hooks{Map: f.runMap, Reduce: f.runReduce, Failed: f.observe}).outcome(c)
		f.observe(jobErr)
		failed, unexplained := f.result(c.Config.Executors > 1)
		if failed == "" {
			return nil
		}
		if sign := cmp.Or(wrong, unexplained); sign != nil {
			return violation(c, "it swallows errors: %s failed, and the first sign was %q; return that error from the task, or one that wraps it", failed, sign)
		}
	}
}

type callStack [32]uintptr

// A fault is the one failure injected into a job, and the errors that followed.
type fault struct {
	mu     sync.Mutex
	tried  map[callStack]bool
	failed string // the operation
	errs   []error
}

func (f *fault) inject(operation string) error {
	var stack callStack
	runtime.Callers(0, stack[:])
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.failed != "" || f.tried[stack] {
		return nil
	}
	f.tried[stack], f.failed = true, operation
	return fmt.Errorf("%s: %w", operation, faults.ErrInjected)
}

func (f *fault) observe(err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if err != nil {
		f.errs = append(f.errs, err)
	}
}

// result returns the operation that failed and, if no error named the fault, an error
// that came of it instead. No error at all is fine, since a design may do without what
// failed. With peers, other errors are fine too, since a server need not pass on its
// cause. The exception is corrupt data after a failed write: the write was ignored.
func (f *fault) result(hasPeers bool) (failed string, unexplained error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if slices.ContainsFunc(f.errs, func(err error) bool { return strings.Contains(err.Error(), faults.ErrInjected.Error()) }) {
		return f.failed, nil
	}
	for _, err := range f.errs {
		if !hasPeers || strings.HasSuffix(f.failed, string(intercept.OpWrite)) && errors.Is(err, block.ErrCorrupt) {
			return f.failed, err
		}
	}
	return f.failed, nil
}

func (f *fault) runMap(_ shuffle.MapTask, split shuffle.Split, run func(shuffle.Split) error) error {
	return run(intercept.SplitFunc(func(ctx context.Context, emit func(shuffle.Batch) error) error {
		if err := f.inject("Split.Read"); err != nil {
			return err
		}
		return split.Read(ctx, emit)
	}))
}

func (f *fault) runReduce(_ shuffle.ReduceTask, out shuffle.Sink, run func(shuffle.Sink) error) error {
	return run(intercept.SinkFunc(func(partition int, b shuffle.Batch) error {
		if err := f.inject("Sink.Write"); err != nil {
			return err
		}
		return out.Write(partition, b)
	}))
}
