package faults

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"

	"github.com/shufflebench/shufflebench/internal/intercept"
	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/engine"
	"github.com/shufflebench/shufflebench/shuffle/vfs"
)

// ErrInjected is the cause of a task or a file operation that was made to fail.
var ErrInjected = errors.New("injected fault")

// A Tally counts the faults that have been injected.
type Tally struct{ counts [kinds]atomic.Int64 }

// Total is the count of all kinds.
func (t *Tally) Total() (total int64) {
	for i := range t.counts {
		total += t.counts[i].Load()
	}
	return total
}

// ByKind returns the count of each kind, under its name in a spec.
func (t *Tally) ByKind() map[string]int64 {
	counts := map[string]int64{}
	for kind, name := range names {
		counts[name] = t.counts[kind].Load()
	}
	return counts
}

// Inject returns an implementation and a configuration that suffer the faults, to
// be run together as one job. It wraps only the parts that the spec has faults for.
func (s Spec) Inject(impl shuffle.Implementation, cfg engine.Config) (shuffle.Implementation, engine.Config, *Tally) {
	in := &injector{Spec: s, tally: new(Tally)}
	if s.percent[kindFail] > 0 {
		impl = intercept.Hooks{Map: in.runMap, Reduce: in.runReduce}.Wrap(impl)
	}
	if s.OnNetwork() {
		t := newTraffic(in)
		impl = intercept.Hooks{Mapped: func(status shuffle.MapStatus) { t.addBlocks(status.Blocks.Bytes(), cfg.Reducers) }}.Wrap(impl)
		cfg.Listen = intercept.Proxy(cfg.Listen, t.nextFault)
		cfg.Patience = cmp.Or(s.timeout, defaultPeerTimeout+4*cfg.RTT)
	}
	if s.percent[kindRot]+s.percent[kindIO] > 0 {
		cfg.FS = faultyFS{cmp.Or[vfs.FS](cfg.FS, vfs.OS{}), in}
	}
	return impl, cfg, in.tally
}

// An injector is the state of one job's faults.
type injector struct {
	Spec
	tally   *Tally
	fileOps atomic.Uint64
}

// draw decides whether an event suffers a kind of fault, and returns a generator for
// the fault's details. The same seed and event always give the same results.
func (in *injector) draw(kind faultKind, event uint64) (_ *rand.Rand, faulty bool) {
	const odd = 0x9e3779b97f4a7c15
	if in.percent[kind] == 0 {
		return nil, false
	}
	random := rand.New(rand.NewPCG(in.seed*odd+uint64(kind), event*odd))
	return random, 100*random.Float64() < in.percent[kind]
}

func (in *injector) runMap(task shuffle.MapTask, split shuffle.Split, run func(shuffle.Split) error) error {
	return in.runAttempt(2*task.Map, task.Attempt, func(after batchFunc) error { return run(intercept.AfterRead(split, after)) })
}

func (in *injector) runReduce(task shuffle.ReduceTask, out shuffle.Sink, run func(shuffle.Sink) error) error {
	return in.runAttempt(2*task.Index+1, task.Attempt, func(after batchFunc) error { return run(intercept.AfterWrite(out, after)) })
}

type batchFunc = func(shuffle.Batch) error

// runAttempt may fail an attempt after some batches, or at its end if it has fewer.
// Maps have the even task numbers, and reducers the odd.
func (in *injector) runAttempt(task, attempt int, run func(after batchFunc) error) error {
	random, faulty := in.draw(kindFail, uint64(task)<<32|uint64(attempt))
	if !faulty {
		return run(func(shuffle.Batch) error { return nil })
	}
	fail := sync.OnceValue(func() error {
		in.tally.counts[kindFail].Add(1)
		return fmt.Errorf("%w: the task failed", ErrInjected)
	})
	// Every order of magnitude is as likely, since a task may have any number of batches.
	batches := 1 << random.IntN(8)
	err := run(func(shuffle.Batch) error {
		if batches--; batches > 0 {
			return nil
		}
		return fail()
	})
	if err != nil {
		return err
	}
	return fail()
}
