package part

import (
	"context"

	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/block"
	"github.com/shufflebench/shufflebench/shuffle/memory"
	"github.com/shufflebench/shufflebench/shuffle/timeline"
)

// A Holder is a [Writer] that keeps copies of blocks on the executor that will
// reduce them.
type Holder interface {
	// ReadHeld delivers all frames of those blocks that it holds, each block once.
	// Refs are the blocks of one partition, in the order of their maps. A frame is
	// verified, and valid until deliver returns.
	ReadHeld(mem *memory.Grant, refs []Ref, deliver func(index int, frame block.Frame) error) error
}

// GatherHeld is like [Gatherer.Gather], but first takes what it can from a
// holder, which may be nil.
func (g Gatherer) GatherHeld(ctx context.Context, mem *memory.Grant, holder Holder, refs []Ref, consume func(Origin, shuffle.Batch) error) error {
	if holder == nil || len(refs) == 0 {
		return g.Gather(ctx, mem, refs, consume)
	}
	track := timeline.Of(ctx)
	defer track.Begin(timeline.Fetch).End()
	sizes := make([]int64, len(refs))
	decoder := block.NewDecoder(mem)
	err := holder.ReadHeld(mem, refs, func(i int, frame block.Frame) error {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		sizes[i] += int64(len(frame))
		b, err := g.decode(decoder, &refs[i], frame, false)
		if err != nil {
			return err
		}
		track.Add(int64(len(frame)), b.Len)
		return consume(Origin{Block: i, Input: refs[i].Input, Sorted: refs[i].Sorted}, b)
	})
	decoder.Close()
	if err != nil {
		return err
	}

	var rest []Ref
	var indexes []int
	for i, ref := range refs {
		if sizes[i] == 0 {
			rest, indexes = append(rest, ref), append(indexes, i)
		} else if err := ref.checkSize(sizes[i]); err != nil {
			return err
		}
	}
	return g.Gather(ctx, mem, rest, func(from Origin, b shuffle.Batch) error {
		from.Block = indexes[from.Block]
		return consume(from, b)
	})
}
