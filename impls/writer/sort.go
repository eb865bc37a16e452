package writer

import (
	"cmp"
	"context"
	"math"

	"github.com/shufflebench/shufflebench/internal/records"
	"github.com/shufflebench/shufflebench/internal/runs"
	"github.com/shufflebench/shufflebench/internal/spill"
	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/block"
	"github.com/shufflebench/shufflebench/shuffle/memory"
	"github.com/shufflebench/shufflebench/shuffle/part"
)

// Sort orders a map task's records by partition alone: 2×M files in all.
var Sort = part.WriterDesign{
	Name:    "sort",
	Summary: "orders by partition, spills, and merges into a data file and an index",
	Spills:  true,
	Start: func(_ context.Context, host part.Host) (part.Writer, error) {
		return &sortWriter{newBase(host)}, nil
	},
}

// MergeSort is Hadoop's writer. Its blocks are sorted by key.
var MergeSort = part.WriterDesign{
	Name:     "mergesort",
	Summary:  "orders by partition and key, combines on spill, merges 10 runs at a time",
	Combines: true,
	Spills:   true,
	Start: func(_ context.Context, host part.Host) (part.Writer, error) {
		return &mergeSortWriter{newBase(host)}, nil
	},
}

type sortWriter struct{ base }

func (w *sortWriter) Write(ctx context.Context, task shuffle.MapTask, mem *memory.Grant, split shuffle.Split) (part.Written, error) {
	layout := w.Job.Layouts[task.Input]
	buffer, reader := records.NewBuffer(mem, layout, w.FrameSize()), spill.NewReader(mem, layout, 2*w.FrameSize())
	defer reader.Close()
	s := sorter{
		base: &w.base, ctx: ctx, mem: mem, buffer: buffer, spillAt: math.MaxInt64,
		// With uncompressed spills a record is compressed only once, and the data file
		// does not depend on when the task spilled.
		spillCodec: shuffle.NoCompression,
		sorted:     func(emit func(int, shuffle.Batch) error) error { return buffer.Partitioned(w.partitioner, false, emit) },
		merge: func(blocks []block.Extent, emit func(shuffle.Batch) error) error {
			return reader.Each(blocks, func(b shuffle.Batch, _ bool) error { return emit(b) })
		},
	}
	return s.write(split)
}

// Hadoop's mapreduce.map.sort.spill.percent and mapreduce.task.io.sort.factor.
const spillPercent, mergeWidth = 80, 10

type mergeSortWriter struct{ base }

func (w *mergeSortWriter) Write(ctx context.Context, task shuffle.MapTask, mem *memory.Grant, split shuffle.Split) (part.Written, error) {
	set := &runs.Set{Env: w.Env, Memory: mem, Layout: w.Job.Layouts[task.Input], Codec: w.Job.Codec, Width: mergeWidth}
	if w.Job.Combine {
		set.Combiner = w.Job.Combiner
	}
	buffer := records.NewBuffer(mem, set.Layout, w.FrameSize())
	s := sorter{
		base: &w.base, ctx: ctx, mem: mem, buffer: buffer, spillAt: mem.Share() * spillPercent / 100, spillCodec: w.Job.Codec,
		sorted: set.FoldedByPartition(func(emit func(int, shuffle.Batch) error) error { return buffer.Partitioned(w.partitioner, true, emit) }),
		merge: func(blocks []block.Extent, emit func(shuffle.Batch) error) error {
			set.Add(blocks...)
			return cmp.Or(set.Merge(ctx, nil, emit), set.Close())
		},
	}
	written, err := s.write(split)
	written.Sorted = true
	return written, err
}
