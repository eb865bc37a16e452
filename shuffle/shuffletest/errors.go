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

	"github.com/shufflebench/shufflebench/internal/intercept"
	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/block"
	"github.com/shufflebench/shufflebench/shuffle/faults"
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
	return nil, verifyRecords(m.answer(c), out.inOrder())
}

// failEvery finds errors that are dropped with no harm to the answer. A design may
// do without some file, but must report a disk that does not work at all.
func (s suite) failEvery(op intercept.FileOp, c Case) error {
	f := &fault{picks: func(operation string, _ bool) bool { return operation == onFile(op) }}
	if failed, errs, _ := f.run(s, c); failed != "" && len(errs) == 0 {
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
	untried := func(_ string, first bool) bool {
		var stack callStack
		runtime.Callers(2, stack[:])
		if !first || tried[stack] {
			return false
		}
		tried[stack] = true
		return true
	}
	for {
		failed, errs, wrong := (&fault{picks: untried}).run(s, c)
		if failed == "" {
			return nil
		}
		if sign := cmp.Or(wrong, unexplained(failed, errs, c.Config.Executors > 1)); sign != nil {
			return violation(c, "it swallows errors: %s failed, and the first sign was %q; return that error from the task, or one that wraps it", failed, sign)
		}
	}
}

type callStack [32]uintptr

// unexplained returns, if no error named the fault, an error that came of it instead.
// No error at all is fine, since a design may do without what failed. With peers, other
// errors are fine too, since a server need not pass on its cause. The exception is
// corrupt data after a failed write: the write was ignored.
func unexplained(failed string, errs []error, hasPeers bool) error {
	if slices.ContainsFunc(errs, func(err error) bool { return strings.Contains(err.Error(), faults.ErrInjected.Error()) }) {
		return nil
	}
	for _, err := range errs {
		if !hasPeers || failed == onFile(intercept.OpWrite) && errors.Is(err, block.ErrCorrupt) {
			return err
		}
	}
	return nil
}

func onFile(op intercept.FileOp) string { return "a file's " + string(op) }

// A fault fails some of one job's uses of a file, the split or the sink.
type fault struct {
	// picks chooses them, one at a time. First says that none has failed yet.
	picks func(operation string, first bool) bool

	mu     sync.Mutex
	failed string
	errs   []error
}

// run returns the operation that failed, the errors of the tasks and the job, and
// wrong as [suite.outcome] does.
func (f *fault) run(s suite, c Case) (failed string, errs []error, wrong error) {
	c.Config.FS = hookFiles(func(op intercept.FileOp, _ string) error { return f.inject(onFile(op)) })
	jobErr, wrong := s.with(intercept.Hooks{Map: f.runMap, Reduce: f.runReduce}).outcome(c)
	_ = f.observe(jobErr)
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.failed, f.errs, wrong
}

func (f *fault) inject(operation string) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if !f.picks(operation, f.failed == "") {
		return nil
	}
	f.failed = operation
	return fmt.Errorf("%s: %w", operation, faults.ErrInjected)
}

func (f *fault) observe(err error) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if err != nil {
		f.errs = append(f.errs, err)
	}
	return err
}

func (f *fault) runMap(_ shuffle.MapTask, split shuffle.Split, run func(shuffle.Split) error) error {
	return f.observe(run(intercept.SplitFunc(func(ctx context.Context, emit func(shuffle.Batch) error) error {
		if err := f.inject("Split.Read"); err != nil {
			return err
		}
		return split.Read(ctx, emit)
	})))
}

func (f *fault) runReduce(_ shuffle.ReduceTask, out shuffle.Sink, run func(shuffle.Sink) error) error {
	return f.observe(run(intercept.SinkFunc(func(partition int, b shuffle.Batch) error {
		if err := f.inject("Sink.Write"); err != nil {
			return err
		}
		return out.Write(partition, b)
	})))
}
