// Package tuned is the project's own shuffle design: the fastest that we can make.
//
// It cuts the keys into buckets that suit the cache and the budget, whatever
// the number of reducers (geometry.go). Map tasks scatter records into chunks
// that stay where they were written while the budget allows, and go to one file
// per slot after that (spool.go, spillfile.go). They combine only while it pays
// (combine.go). Each bucket is then one reduce task, or several if it is hot
// (plan.go), and is divided again if it is too large (subdivide.go).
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
	geometry
	buckets    *shuffle.Partitioner // of geometry.pieces per partition
	gatherer   part.Gatherer
	prefetcher *overlap.Prefetcher
	kept       *memory.Grant // blocks in memory
	ledger     *memory.Grant // the lists of where blocks are
	slots      []slot
}

// A slot is what one task leaves for the next in its place.
type slot struct {
	writer *bucketWriter
	ids    []uint32
	choice choice
	// folded was the last reduce task's, and sizes the next one's table.
	folded folding
}

func start(ctx context.Context, env *shuffle.Env, job *shuffle.Job) (shuffle.Executor, error) {
	e := &executor{
		Host:     part.Host{Env: env, Job: job, Store: new(block.Store)},
		geometry: newGeometry(job),
		slots:    make([]slot, env.Slots),
	}
	e.buckets = job.Partitioning.Refined(e.pieces)
	e.gatherer.Host = e.Host
	if env.Network != nil {
		fetcher, err := fetcher.Stream.Start(ctx, e.Host)
		if err != nil {
			return nil, err
		}
		e.gatherer.Fetcher = fetcher
		e.prefetcher = overlap.Start(ctx, e.Host, fetcher)
	}
	e.kept = env.Memory.Reserve(max(env.Memory.Limit()-e.workingSet*int64(env.Slots), 0))
	e.ledger = env.Memory.Reserve(math.MaxInt64)
	for i := range e.slots {
		e.slots[i].writer = newBucketWriter(env, job.Codec, e.count, e.chunkSize, e.keep)
	}
	return e, nil
}

// keep refuses a record that is large for the budget, since reducing such records takes all of it.
func (e *executor) keep(size int) []byte {
	if size > e.chunkSize && int64(size) > e.Memory.Limit()/int64(e.Slots)/32 {
		return nil
	}
	return e.kept.TryAlloc(size)
}

func (e *executor) Map(ctx context.Context, task shuffle.MapTask, mem *memory.Grant, split shuffle.Split) (shuffle.MapStatus, error) {
	s := &e.slots[task.Slot]
	scatter := func(b shuffle.Batch) error {
		s.ids = e.buckets.Assign(b, s.ids)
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
			return newCombiner(e.Host, mem, &s.choice, scatter).run(ctx, split)
		}
		return split.Read(ctx, scatter)
	})
	if err != nil {
		return shuffle.MapStatus{}, err
	}
	e.ledger.Charge(out.footprint())
	e.Store.Commit(task.Map, task.Attempt, out)
	return shuffle.MapStatus{Map: task.Map, Attempt: task.Attempt, Input: task.Input, Executor: e.ID, Blocks: out.index()}, nil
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
	e.ledger.Close()
	return errors.Join(err, removals.Wait())
}
