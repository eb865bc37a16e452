package writer

import (
	"cmp"
	"context"

	"github.com/shufflebench/shufflebench/internal/records"
	"github.com/shufflebench/shufflebench/internal/runs"
	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/block"
	"github.com/shufflebench/shufflebench/shuffle/memory"
	"github.com/shufflebench/shufflebench/shuffle/part"
)

// Hadoop's mapreduce.map.sort.spill.percent and mapreduce.task.io.sort.factor.
const spillPercent, mergeWidth = 80, 10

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

type mergeSortWriter struct{ base }

func (w *mergeSortWriter) Write(ctx context.Context, task shuffle.MapTask, mem *memory.Grant, split shuffle.Split) (part.Written, error) {
	set := &runs.Set{Env: w.Env, Memory: mem, Layout: w.Job.Layouts[task.Input], Codec: w.Job.Codec, Width: mergeWidth}
	if w.Job.Combine {
		set.Combiner = w.Job.Combiner
	}
	order := &byKey{ctx: ctx, partitioner: w.partitioner, runs: set, threshold: mem.Share() * spillPercent / 100}
	s := sorting{base: &w.base, ctx: ctx, mem: mem, order: order, spillCodec: w.Job.Codec}
	written, err := s.write(set.Layout, split)
	written.Sorted = true
	return written, err
}

// byKey orders each partition by key, and folds equal keys if its runs have a combiner.
type byKey struct {
	ctx         context.Context
	partitioner *shuffle.Partitioner
	runs        *runs.Set
	threshold   int64
}

func (o *byKey) full(buffer *records.Buffer) bool { return buffer.Footprint() >= o.threshold }

func (o *byKey) drain(buffer *records.Buffer) partitioned {
	return func(emit func(int, shuffle.Batch) error) error {
		if o.runs.Combiner.IsZero() {
			return buffer.Partitioned(o.partitioner, true, emit)
		}
		// Equal keys share a partition, so one fold serves all partitions.
		folded := o.runs.Folded(func(emit func(shuffle.Batch) error) error {
			return buffer.Partitioned(o.partitioner, true, func(_ int, b shuffle.Batch) error { return emit(b) })
		})
		var ids []uint32
		return folded(func(b shuffle.Batch) error {
			ids = o.partitioner.Assign(b, ids)
			return emitByPartition(b, ids, emit)
		})
	}
}

// emitByPartition cuts a batch wherever the partition of its records changes.
func emitByPartition(b shuffle.Batch, ids []uint32, emit func(int, shuffle.Batch) error) error {
	width := b.Layout.Width()
	for data := b.Data; len(ids) > 0; {
		n, size := 0, 0
		for ; n < len(ids) && ids[n] == ids[0]; n++ {
			end := width
			if width == 0 {
				_, _, end = b.Layout.Span(data[size:])
			}
			size += end
		}
		if err := emit(int(ids[0]), shuffle.Batch{Layout: b.Layout, Data: data[:size], Len: n}); err != nil {
			return err
		}
		data, ids = data[size:], ids[n:]
	}
	return nil
}

func (o *byKey) merge(blocks []block.Extent, emit func(shuffle.Batch) error) error {
	for _, b := range blocks {
		o.runs.Add(b)
	}
	return cmp.Or(o.runs.Merge(o.ctx, nil, emit), o.runs.Close())
}
