package main

import (
	"context"

	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/block"
	"github.com/shufflebench/shufflebench/shuffle/memory"
	"github.com/shufflebench/shufflebench/shuffle/part"
)

// blocks is one map task's output: where each partition's frames are.
type blocks [][]block.Extent

func (b blocks) Extents(dst []block.Extent, number int) ([]block.Extent, error) {
	if number >= len(b) {
		return dst, nil
	}
	return append(dst, b[number]...), nil
}

// A keeper stores a frame, whose buffer is reused once it returns.
type keeper func(block.Frame) (block.Extent, error)

// partition cuts a split into frames of one partition each, and has them kept.
func partition(ctx context.Context, host part.Host, mem *memory.Grant, split shuffle.Split, keep keeper) (part.Written, error) {
	reducers := host.Job.Reducers()
	frameSize := min(host.FrameSize(), int(mem.Share()/2)/reducers)
	out, encoder := make(blocks, reducers), block.NewEncoder(host.Job.Codec)
	scatter := part.Scatter{Lanes: make([]part.Lane, reducers)}

	flush := func(p int) error {
		lane := &scatter.Lanes[p]
		if lane.Records == 0 {
			return nil
		}
		extent, err := keep(encoder.Seal(lane.Buf, lane.Records))
		out[p] = block.AppendExtent(out[p], extent)
		*lane = part.Lane{Buf: lane.Buf[:block.HeaderSize]}
		return err
	}
	scatter.MakeRoom = func(p, size int) error {
		lane, need := &scatter.Lanes[p], block.HeaderSize+size
		if err := flush(p); err != nil || cap(lane.Buf) >= need {
			return err
		}
		// The engine frees what the task's grant still holds when the task ends.
		mem.Free(lane.Buf)
		buf, err := mem.Alloc(max(frameSize, need))
		if err == nil {
			lane.Buf = buf[:block.HeaderSize]
		}
		return err
	}

	partitioner := host.Job.Partitioning.Partitioner()
	var ids []uint32
	if err := split.Read(ctx, func(b shuffle.Batch) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		ids = partitioner.Assign(b, ids)
		return scatter.Add(b, ids)
	}); err != nil {
		return part.Written{}, err
	}

	var index shuffle.IndexBuilder
	for p := range out {
		if err := flush(p); err != nil {
			return part.Written{}, err
		}
		var size int64
		for _, extent := range out[p] {
			size += extent.Size
		}
		index.Add(p, size)
	}
	return part.Written{Output: out, Blocks: index.Index()}, nil
}
