package writer

import (
	"context"
	"errors"
	"io"

	"github.com/shufflebench/shufflebench/internal/records"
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

type sortWriter struct{ base }

func (w *sortWriter) Write(ctx context.Context, task shuffle.MapTask, mem *memory.Grant, split shuffle.Split) (part.Written, error) {
	layout := w.Job.Layouts[task.Input]
	order := &byPartition{w.partitioner, block.NewBatchReader(mem, layout, 2*w.FrameSize())}
	defer order.reader.Close()
	// With plain spills a record is compressed once, and the data file is the
	// same wherever the spills fell.
	s := sorting{base: &w.base, ctx: ctx, mem: mem, order: order, spillCodec: shuffle.NoCompression}
	return s.write(layout, split)
}

// byPartition merges blocks by reading one after another.
type byPartition struct {
	partitioner *shuffle.Partitioner
	reader      *block.BatchReader
}

func (*byPartition) full(*records.Buffer) bool { return false }

func (o *byPartition) drain(buffer *records.Buffer) partitioned {
	return func(emit func(int, shuffle.Batch) error) error { return buffer.Partitioned(o.partitioner, false, emit) }
}

func (o *byPartition) merge(blocks []block.Extent, emit func(shuffle.Batch) error) error {
	for o.reader.Reset(blocks); ; {
		b, _, err := o.reader.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if err := emit(b); err != nil {
			return err
		}
	}
}
