package faults

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync/atomic"

	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/engine"
	"github.com/shufflebench/shufflebench/shuffle/memory"
	"github.com/shufflebench/shufflebench/shuffle/vfs"
)

// ErrInjected is the cause of a task or a file operation that was made to fail.
var ErrInjected = errors.New("injected fault")

// A Tally counts, by Kind, the faults that have struck.
type Tally [kinds]atomic.Int64

// Total is the sum over kinds.
func (t *Tally) Total() (total int64) {
	for i := range t {
		total += t[i].Load()
	}
	return total
}

// Inject returns an implementation and settings, for one job, that suffer the
// faults. What a spec does not strike is left as it is.
func (s Spec) Inject(impl shuffle.Implementation, cfg engine.Config) (shuffle.Implementation, engine.Config, *Tally) {
	in := &injector{Spec: s, tally: new(Tally)}
	if s.OnNetwork() {
		in.traffic = newTraffic(in)
		cfg.Listen = Proxy(cfg.Listen, in.traffic.strike)
		cfg.PeerTimeout = cmp.Or(s.Timeout, DefaultTimeout+4*cfg.RTT)
	}
	if s.Percent[Rot]+s.Percent[IO] > 0 {
		cfg.FS = faultyFS{cmp.Or[vfs.FS](cfg.FS, vfs.OS{}), in}
	}
	if start := impl.Start; start != nil && (s.OnNetwork() || s.Percent[Fail] > 0) {
		impl.Start = func(ctx context.Context, env *shuffle.Env, job *shuffle.Job) (shuffle.Executor, error) {
			inner, err := start(ctx, env, job)
			return executor{inner, in, job}, err
		}
	}
	return impl, cfg, in.tally
}

type injector struct {
	Spec
	tally   *Tally
	traffic *traffic // nil without faults on the network
	fileOps atomic.Uint64
}

// draw decides whether a kind strikes an event. The same seed and event always
// give the same answer, and the same further numbers.
func (in *injector) draw(kind Kind, event uint64) (_ *rand.Rand, strikes bool) {
	const odd = 0x9e3779b97f4a7c15
	if in.Percent[kind] == 0 {
		return nil, false
	}
	random := rand.New(rand.NewPCG(in.Seed*odd+uint64(kind), event*odd))
	return random, 100*random.Float64() < in.Percent[kind]
}

// An executor fails tasks, and tells the traffic how large blocks are.
type executor struct {
	shuffle.Executor
	*injector
	job *shuffle.Job
}

func (e executor) Map(ctx context.Context, task shuffle.MapTask, mem *memory.Grant, split shuffle.Split) (shuffle.MapStatus, error) {
	fuse := e.light(2*task.Map, task.Attempt)
	if fuse != nil {
		split = fusedSplit{split, fuse}
	}
	status, err := e.Executor.Map(ctx, task, mem, split)
	if err == nil && e.traffic != nil {
		e.traffic.mapped(status.Blocks.Bytes(), e.job.Reducers())
	}
	if err == nil && fuse != nil {
		err = fuse.blow()
	}
	return status, err
}

func (e executor) Reduce(ctx context.Context, task shuffle.ReduceTask, mem *memory.Grant, out shuffle.Sink) ([]int64, error) {
	fuse := e.light(2*task.Index+1, task.Attempt)
	if fuse == nil {
		return e.Executor.Reduce(ctx, task, mem, out)
	}
	received, err := e.Executor.Reduce(ctx, task, mem, fusedSink{out, fuse})
	if err == nil {
		err = fuse.blow()
	}
	return received, err
}

// light returns nil unless the attempt is to fail.
func (in *injector) light(task, attempt int) *fuse {
	random, strikes := in.draw(Fail, uint64(task)<<32|uint64(attempt))
	if !strikes {
		return nil
	}
	// Every order of magnitude is as likely, since a task may have any number of batches.
	return &fuse{batches: 1 << random.IntN(8), tally: in.tally}
}

// A fuse fails a task after so many batches, or at its end if there are fewer.
type fuse struct {
	batches int
	tally   *Tally
	err     error
}

func (f *fuse) burn(err error) error {
	if f.batches--; err == nil && f.batches <= 0 {
		return f.blow()
	}
	return err
}

func (f *fuse) blow() error {
	if f.err == nil {
		f.tally[Fail].Add(1)
		f.err = fmt.Errorf("%w: the task failed", ErrInjected)
	}
	return f.err
}

type fusedSplit struct {
	split shuffle.Split
	*fuse
}

func (s fusedSplit) Read(ctx context.Context, emit func(shuffle.Batch) error) error {
	return s.split.Read(ctx, func(b shuffle.Batch) error { return s.burn(emit(b)) })
}

type fusedSink struct {
	sink shuffle.Sink
	*fuse
}

func (s fusedSink) Write(partition int, b shuffle.Batch) error {
	return s.burn(s.sink.Write(partition, b))
}
