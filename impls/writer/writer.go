// Package writer holds the designs that turn a map task's records into blocks.
//
// [Buffered], [Hash] and [Consolidated] keep a file for each reducer. [Sort] and
// [MergeSort] order a task's records, and write one data file and one index.
// Pass one to impls.Compose with a fetcher and an aggregator.
package writer

import (
	"cmp"
	"context"

	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/memory"
	"github.com/shufflebench/shufflebench/shuffle/part"
	"github.com/shufflebench/shufflebench/shuffle/vfs"
)

// The sizes of a [vfs.Handle] on the heap, and of a pointer to one.
const handleCost, pointerCost = 64, 8

// A base is the state that every writer keeps on its executor.
type base struct {
	part.Host
	partitioner *shuffle.Partitioner
	// metadata is charged for the heap memory that records where finished blocks are.
	metadata *memory.Grant
}

func newBase(host part.Host) base {
	return base{Host: host, partitioner: host.Job.Partitioning.Partitioner(), metadata: host.Memory.Reserve(0)}
}

func (w *base) Close() error {
	w.metadata.Close()
	return nil
}

// create makes a map output file, and counts it.
func (w *base) create(kind string) (*vfs.Handle, error) {
	file, err := w.Scratch.Create(kind)
	if err == nil {
		w.Counters.Files.Add(1)
	}
	return file, err
}

// read passes a split to add in pieces that stay in cache, until the context ends.
func (w *base) read(ctx context.Context, split shuffle.Split, add func(shuffle.Batch) error) error {
	size := w.FrameSize()
	return split.Read(ctx, func(b shuffle.Batch) error {
		for b.Len > 0 {
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			var head shuffle.Batch
			head, b = b.CutSome(size)
			if err := add(head); err != nil {
				return err
			}
		}
		return nil
	})
}

// scatter appends each record of a split to the lane of its partition.
func (w *base) scatter(ctx context.Context, split shuffle.Split, lanes *part.Scatter) error {
	var ids []uint32
	return w.read(ctx, split, func(b shuffle.Batch) error {
		ids = w.partitioner.Assign(b, ids)
		return lanes.Add(b, ids)
	})
}

// remove deletes those of the files that were made, and returns the first failure.
func remove(files ...*vfs.Handle) (err error) {
	for _, file := range files {
		if file != nil {
			err = cmp.Or(err, file.Remove())
		}
	}
	return err
}

// slotBudget is a slot's part of the budget. Unlike a grant's share, it never changes.
func (w *base) slotBudget() int64 { return w.Memory.Limit() / int64(w.Slots) }
