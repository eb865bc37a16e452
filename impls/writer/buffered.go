package writer

import (
	"context"
	"fmt"

	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/block"
	"github.com/shufflebench/shufflebench/shuffle/memory"
	"github.com/shufflebench/shufflebench/shuffle/part"
)

// Buffered holds a map task's whole output, and then writes a file per reducer.
var Buffered = part.WriterDesign{
	Name:    "buffered",
	Summary: "holds a map task's whole output, then writes a file per reducer",
	Start: func(_ context.Context, host part.Host) (part.Writer, error) {
		return &bufferedWriter{newBase(host)}, nil
	},
}

type bufferedWriter struct{ base }

// chunkSize keeps the unfilled chunks, one per reducer, to about an eighth of the budget.
func (w *bufferedWriter) chunkSize() int {
	const least = 128
	return max(int(min(w.slotBudget()/8/int64(w.Job.Reducers()), int64(w.FrameSize()))), least)
}

func (w *bufferedWriter) Write(ctx context.Context, _ shuffle.MapTask, mem *memory.Grant, split shuffle.Split) (part.Written, error) {
	var held int64
	defer func() { w.Counters.Buffers.Add(-held) }()

	chunkSize := w.chunkSize()
	lanes := make([]part.Lane, w.Job.Reducers())
	filled := make([][]part.Lane, len(lanes))
	addChunk := func(lane, size int) error {
		chunk, err := mem.Alloc(max(chunkSize, block.HeaderSize+size))
		if err != nil {
			return fmt.Errorf("holding a map task's whole output: %w", err)
		}
		held += int64(len(chunk))
		w.Counters.Buffers.Add(int64(len(chunk)))
		if lanes[lane].Records > 0 {
			filled[lane] = append(filled[lane], lanes[lane])
		}
		lanes[lane] = part.Lane{Buf: chunk[:block.HeaderSize]}
		return nil
	}
	if err := w.scatter(ctx, split, &part.Scatter{Lanes: lanes, MakeRoom: addChunk}); err != nil {
		return part.Written{}, err
	}
	return w.writeOwnFiles(func(out *buckets) error {
		for partition, last := range lanes {
			for _, chunk := range append(filled[partition], last) {
				if err := out.write(ctx, partition, chunk); err != nil {
					return err
				}
				mem.Free(chunk.Buf)
			}
		}
		return nil
	})
}
