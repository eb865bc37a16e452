package impls

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/shufflebench/shufflebench/impls/internal/overlap"
	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/block"
	"github.com/shufflebench/shufflebench/shuffle/memory"
	"github.com/shufflebench/shufflebench/shuffle/part"
)

// Compose makes an implementation of three parts. It promises to spill if both
// the writer and the aggregator do.
func Compose(name, summary string, w part.WriterDesign, f part.FetcherDesign, a part.AggregatorDesign) shuffle.Implementation {
	start := func(ctx context.Context, env *shuffle.Env, job *shuffle.Job) (shuffle.Executor, error) {
		host := part.Host{Env: env, Job: job, Store: new(block.Store)}
		writer, err := w.Start(ctx, host)
		if err != nil {
			return nil, err
		}
		e := &executor{Gatherer: part.Gatherer{Host: host}, writerDesign: w, aggregator: a, writer: writer}
		if env.Network != nil {
			if e.Fetcher, err = f.Start(ctx, host); err != nil {
				return nil, errors.Join(err, writer.Close())
			}
		}
		// A holder's blocks already travel while maps run.
		if e.Holder, _ = writer.(part.Holder); e.Holder == nil {
			e.prefetcher = overlap.Start(ctx, host, e.Fetcher)
		}
		return e, nil
	}
	return shuffle.Implementation{Name: name, Summary: summary, Start: start, Spills: w.Spills && a.Spills}
}

// An executor runs tasks through three parts.
type executor struct {
	part.Gatherer
	writerDesign part.WriterDesign
	aggregator   part.AggregatorDesign
	writer       part.Writer
	prefetcher   *overlap.Prefetcher

	// These are how many keys the last combine on each side gave, as an estimate for the next.
	mapKeys, reduceKeys atomic.Int64
}

func (e *executor) Map(ctx context.Context, task shuffle.MapTask, mem *memory.Grant, split shuffle.Split) (shuffle.MapStatus, error) {
	if e.Host.Job.Combine && !e.writerDesign.Combines {
		split = combinedSplit{e, mem, split}
	}
	written, err := e.writer.Write(ctx, task, mem, split)
	if err != nil {
		return shuffle.MapStatus{}, err
	}
	e.Host.Store.Commit(task.Map, task.Attempt, written.Output)
	return shuffle.MapStatus{Sorted: written.Sorted, Blocks: written.Blocks}, nil
}

func (e *executor) Reduce(ctx context.Context, task shuffle.ReduceTask, mem *memory.Grant, out shuffle.Sink) ([]int64, error) {
	if err := e.prefetcher.Stop(); err != nil {
		return nil, err
	}
	received := make([]int64, task.Last-task.First+1)
	for i := range received {
		var err error
		if received[i], err = e.reduce(ctx, task.First+i, mem, out); err != nil {
			return nil, err
		}
	}
	return received, nil
}

func (e *executor) reduce(ctx context.Context, partition int, mem *memory.Grant, out shuffle.Sink) (received int64, err error) {
	refs := part.Refs(e.Host.Tracker.Statuses(), partition)
	if len(refs) == 0 {
		return 0, nil
	}
	gather := func(add addFunc) error {
		return e.Gather(ctx, mem, refs, func(from part.Origin, b shuffle.Batch) error {
			received += int64(b.Len)
			return add(from, b)
		})
	}
	emit := func(b shuffle.Batch) error { return out.Write(partition, b) }
	if e.Host.Job.Op == shuffle.Repartition {
		err = gather(func(_ part.Origin, b shuffle.Batch) error { return emit(b) })
	} else {
		err = aggregate(ctx, e.aggregator, e.aggregation(mem), &e.reduceKeys, gather, emit)
	}
	return received, err
}

func (e *executor) Close() error {
	err := e.prefetcher.Close()
	if e.Fetcher != nil {
		err = errors.Join(err, e.Fetcher.Close())
	}
	return errors.Join(err, e.writer.Close())
}
