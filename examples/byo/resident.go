package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/shufflebench/shufflebench/impls/aggregator"
	"github.com/shufflebench/shufflebench/impls/fetcher/netty"
	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/block"
	"github.com/shufflebench/shufflebench/shuffle/memory"
	"github.com/shufflebench/shufflebench/shuffle/part"
)

// resident is a whole implementation. It borrows a fetcher and an aggregator,
// but need not: the engine asks only for a [shuffle.Executor].
var resident = shuffle.Implementation{
	Name:    "resident",
	Summary: "keeps every block in memory, and never touches the disk",
	Start: func(ctx context.Context, env *shuffle.Env, job *shuffle.Job) (shuffle.Executor, error) {
		e := &executor{Host: part.Host{Env: env, Job: job, Store: new(block.Store)}}
		if env.Network != nil {
			var err error
			if e.fetcher, err = netty.Design.Start(ctx, e.Host); err != nil {
				return nil, err
			}
		}
		e.kept = env.Memory.Reserve(env.Memory.Limit() * 3 / 4)
		return e, nil
	},
}

type executor struct {
	part.Host
	fetcher part.Fetcher  // nil when the job has one executor
	kept    *memory.Grant // the blocks, which outlive their tasks
}

func (e *executor) Map(ctx context.Context, task shuffle.MapTask, mem *memory.Grant, split shuffle.Split) (shuffle.MapStatus, error) {
	written, err := partition(ctx, e.Host, mem, split, func(frame block.Frame) (block.Extent, error) {
		kept := e.kept.TryAlloc(len(frame))
		if kept == nil {
			return block.Extent{}, fmt.Errorf("%w: the blocks do not fit", memory.ErrOutOfMemory)
		}
		copy(kept, frame)
		return block.InMemory(kept), nil
	})
	if err != nil {
		return shuffle.MapStatus{}, err
	}
	e.Store.Commit(task.Map, task.Attempt, written.Output)
	return shuffle.MapStatus{Map: task.Map, Attempt: task.Attempt, Input: task.Input, Executor: e.ID, Blocks: written.Blocks}, nil
}

// Reduce has one partition to do, since the implementation has no Plan.
func (e *executor) Reduce(ctx context.Context, task shuffle.ReduceTask, mem *memory.Grant, out shuffle.Sink) (received []int64, err error) {
	received = make([]int64, 1)
	gather := func(add func(part.Origin, shuffle.Batch) error) error {
		refs := part.Refs(e.Tracker.Statuses(), task.First)
		return part.Gatherer{Host: e.Host, Fetcher: e.fetcher}.Gather(ctx, mem, refs, func(from part.Origin, b shuffle.Batch) error {
			received[0] += int64(b.Len)
			return add(from, b)
		})
	}
	emit := func(b shuffle.Batch) error { return out.Write(task.First, b) }
	if e.Job.Op == shuffle.Repartition {
		return received, gather(func(_ part.Origin, b shuffle.Batch) error { return emit(b) })
	}
	table := aggregator.HashMap.New(ctx, part.Aggregation{
		Env: e.Env, Memory: mem, Op: e.Job.Op, Layout: e.Job.Layouts[0], Combiner: e.Job.Combiner,
	})
	if err = gather(table.Add); err == nil {
		err = table.Finish(emit)
	}
	return received, errors.Join(err, table.Close())
}

func (e *executor) Close() error {
	defer e.kept.Close() // only once the server has stopped sending from it
	if e.fetcher == nil {
		return nil
	}
	return e.fetcher.Close()
}
