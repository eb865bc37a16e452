// Package tuned is the project's own shuffle design, built for speed.
//
// Pass [Implementation] to engine.Run, or find it as "tuned" in impls.Builtin.
//
// It cuts the keys into buckets that suit the CPU's cache and the budget, whatever
// the number of reducers (bucketing.go). Map tasks scatter records into chunks of
// memory, which stay where they are while the budget allows and go to one file per
// slot after that (bucketwriter.go, spillfile.go). They combine records only while
// enough keys repeat (combine.go). Each bucket is then one reduce task, or several
// if it is large (plan.go). A task divides a bucket again if it does not fit in
// memory (subdivide.go).
package tuned

import (
	"context"
	"errors"
	"math"

	"golang.org/x/sync/errgroup"

	"github.com/shufflebench/shufflebench/impls/fetcher"
	"github.com/shufflebench/shufflebench/impls/internal/overlap"
	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/block"
	"github.com/shufflebench/shufflebench/shuffle/memory"
	"github.com/shufflebench/shufflebench/shuffle/part"
)

// Implementation is the design.
var Implementation = shuffle.Implementation{
	Name:    "tuned",
	Summary: "cache-sized buckets, kept in memory while they fit",
	Start:   start,
	Plan:    plan,
	Spills:  true,
	Joins:   true,
}

type executor struct {
	part.Host
	bucketing
	partitioner *shuffle.Partitioner // cuts each partition into bucketing.pieces
	gatherer    part.Gatherer
	prefetcher  *overlap.Prefetcher
	kept        *memory.Grant // blocks in memory
	metadata    *memory.Grant // the lists of where blocks are
	slots       []slot
}

// A slot is the state that one task leaves for the next in the same task slot.
type slot struct {
	writer    *bucketWriter
	ids       []uint32
	combining combineState
	// ratio is that of the last reduce task, and sizes the next one's table.
	ratio combineRatio
}

func start(ctx context.Context, env *shuffle.Env, job *shuffle.Job) (shuffle.Executor, error) {
	e := &executor{
		Host:      part.Host{Env: env, Job: job, Store: new(block.Store)},
		bucketing: newBucketing(job),
		slots:     make([]slot, env.Slots),
	}
	e.partitioner = job.Partitioning.Refined(e.pieces)
	e.gatherer.Host = e.Host
	if env.Network != nil {
		var err error
		if e.gatherer.Fetcher, err = fetcher.Stream.Start(ctx, e.Host); err != nil {
			return nil, err
		}
		e.prefetcher = overlap.Start(ctx, e.Host, e.gatherer.Fetcher)
	}
	e.kept = env.Memory.Reserve(max(env.Memory.Limit()-e.workingSet*int64(env.Slots), 0))
	e.metadata = env.Memory.Reserve(math.MaxInt64)
	for i := range e.slots {
		e.slots[i].writer = newBucketWriter(env, job.Codec, e.count, e.chunkSize, e.keep)
	}
	return e, nil
}

// keep returns memory for a block. It refuses a record of over a 32nd of a slot's
// share, since reducing such records needs the whole budget.
func (e *executor) keep(size int) []byte {
	if size > e.chunkSize && int64(size) > e.Memory.Limit()/int64(e.Slots)/32 {
		return nil
	}
	return e.kept.TryAlloc(size)
}

func (e *executor) Map(ctx context.Context, task shuffle.MapTask, mem *memory.Grant, split shuffle.Split) (shuffle.MapStatus, error) {
	s := &e.slots[task.Slot]
	scatter := func(b shuffle.Batch) error {
		s.ids = e.partitioner.Assign(b, s.ids)
		if e.shift > 0 {
			for i := range s.ids {
				s.ids[i] >>= e.shift
			}
		}
		return s.writer.Add(b, s.ids)
	}
	buffers := int64(e.count * e.chunkSize)
	e.Counters.Buffers.Add(buffers)
	defer e.Counters.Buffers.Add(-buffers)

	out, err := s.writer.write(ctx, mem, func() error {
		if e.Job.Combine {
			s.writer.reserveBuffers()
			c := combiner{combineState: &s.combining, host: e.Host, mem: mem, emit: scatter}
			return c.run(ctx, split)
		}
		return split.Read(ctx, scatter)
	})
	if err != nil {
		return shuffle.MapStatus{}, err
	}
	e.metadata.Charge(out.footprint())
	e.Store.Commit(task.Map, task.Attempt, out)
	return shuffle.MapStatus{Blocks: out.index()}, nil
}

func (e *executor) Close() error {
	err := e.prefetcher.Close()
	if e.gatherer.Fetcher != nil {
		err = errors.Join(err, e.gatherer.Fetcher.Close())
	}
	// Dropping a file's pages from the cache is slow enough to share among cores.
	var removals errgroup.Group
	for _, s := range e.slots {
		if s.writer.file.Handle() != nil {
			removals.Go(s.writer.file.Remove)
		}
	}
	e.kept.Close()
	e.metadata.Close()
	return errors.Join(err, removals.Wait())
}
