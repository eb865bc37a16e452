package writer

import (
	"cmp"
	"context"

	"github.com/shufflebench/shufflebench/internal/records"
	"github.com/shufflebench/shufflebench/internal/runs"
	"github.com/shufflebench/shufflebench/internal/spill"
	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/block"
	"github.com/shufflebench/shufflebench/shuffle/memory"
	"github.com/shufflebench/shufflebench/shuffle/part"
	"github.com/shufflebench/shufflebench/shuffle/timeline"
	"github.com/shufflebench/shufflebench/shuffle/vfs"
)

// A sorter is one map attempt of [Sort] or [MergeSort]. It collects records in a
// buffer, spills them in order when that is full, and merges the spills into one data file.
type sorter struct {
	*base
	ctx    context.Context
	mem    *memory.Grant
	buffer *records.Buffer
	// spillAt is the size at which the buffer spills, even if the budget has more.
	spillAt    int64
	spillCodec shuffle.Codec
	// sorted gives the records that are in the buffer when it is called.
	sorted runs.PartitionedStream
	// merge makes one block of a partition's spilled blocks.
	merge func(blocks []block.Extent, emit func(shuffle.Batch) error) error

	spillWriter *spill.Writer // all spills share its file
	spills      []run
	indexBytes  int64 // what the task is charged for the list of spills
}

// A run is a block for each partition, end to end in a file.
type run struct {
	file   *vfs.Handle
	offset int64
	blocks shuffle.Index
	merges int // how many times its records have been merged
}

// appendBlock appends the extent of a partition's block, unless it is empty.
func (r run) appendBlock(dst []block.Extent, partition int) []block.Extent {
	e := r.blocks.Find(partition)
	if e.Size == 0 {
		return dst
	}
	return append(dst, block.Extent{File: r.file, Offset: r.offset + e.Offset, Size: e.Size})
}

func (s *sorter) write(split shuffle.Split) (part.Written, error) {
	out := &indexed{metadata: s.metadata}
	var blocks shuffle.Index
	err := s.read(s.ctx, split, s.add)
	if err == nil {
		blocks, err = s.finish(out)
	}
	s.buffer.Reset()
	s.mem.Charge(-s.indexBytes)
	if s.spillWriter != nil {
		s.spillWriter.Close()
		s.Counters.Buffers.Add(-int64(s.FrameSize()))
		err = cmp.Or(err, s.spillWriter.File.Remove())
	}
	if err != nil {
		return part.Written{}, cmp.Or(err, remove(out.data, out.indexFile))
	}
	s.metadata.Charge(indexedCost)
	return part.Written{Output: out, Blocks: blocks}, nil
}

func (s *sorter) add(b shuffle.Batch) error {
	for b.Len > 0 {
		if b = s.buffer.Add(b, false); b.Len > 0 || s.buffer.Footprint() >= s.spillAt {
			if err := s.spill(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *sorter) finish(out *indexed) (blocks shuffle.Index, err error) {
	stream := s.sorted
	if len(s.spills) > 0 {
		if err := s.spill(); err != nil {
			return nil, err
		}
		defer timeline.Of(s.ctx).Begin(timeline.Merge).End()
		stream = s.merged(s.spills)
	}
	if out.data, err = s.create("data"); err != nil {
		return nil, err
	}
	writer := block.NewWriter(out.data, s.Job.Codec, s.mem, s.FrameSize())
	defer writer.Close()
	s.Counters.Buffers.Add(int64(s.FrameSize()))
	defer s.Counters.Buffers.Add(-int64(s.FrameSize()))
	if blocks, err = s.writeBlocks(writer, stream); err != nil {
		return nil, err
	}
	if out.indexFile, err = s.create("index"); err != nil {
		return nil, err
	}
	return blocks, out.writeIndex(blocks)
}

// writeBlocks writes a block for each partition of a stream, and flushes them.
func (s *sorter) writeBlocks(out *block.Writer, stream runs.PartitionedStream) (shuffle.Index, error) {
	var blocks shuffle.IndexBuilder
	current := 0
	err := stream(func(partition int, b shuffle.Batch) error {
		if s.ctx.Err() != nil {
			return context.Cause(s.ctx)
		}
		if partition != current {
			blocks.Add(current, out.EndBlock().Size)
			current = partition
		}
		return out.Write(b)
	})
	if err != nil {
		return nil, err
	}
	blocks.Add(current, out.EndBlock().Size)
	return blocks.Index(), out.Flush()
}

func (s *sorter) spill() (err error) {
	if s.buffer.Len() == 0 {
		return nil
	}
	if s.spillWriter == nil {
		if s.spillWriter, err = spill.NewWriter(s.Env, s.spillCodec, s.mem, s.FrameSize()); err != nil {
			return err
		}
		s.Counters.Buffers.Add(int64(s.FrameSize()))
	}
	defer spill.Begin(s.ctx, s.Env).End()
	if err := s.addSpill(s.sorted, 0); err != nil {
		return err
	}
	s.buffer.Reset()
	return s.compact()
}

func (s *sorter) addSpill(stream runs.PartitionedStream, merges int) error {
	blocks, err := s.writeBlocks(s.spillWriter.Writer, stream)
	if err != nil {
		return err
	}
	extent, err := s.spillWriter.EndRun(s.ctx)
	s.spills = append(s.spills, run{extent.File, extent.Offset, blocks, merges})
	s.chargeIndex(blocks, 1)
	return err
}

func (s *sorter) chargeIndex(blocks shuffle.Index, sign int64) {
	const runCost = 64
	cost := sign * int64(runCost+len(blocks))
	s.indexBytes += cost
	s.mem.Charge(cost)
}

// compact merges the latest spills while their indexes take over an eighth of the
// task's share. It joins only spills that have been merged equally often, so a
// record is rewritten a logarithmic number of times.
func (s *sorter) compact() error {
	const leastMerged = 10
	for s.indexBytes > s.mem.Share()/8 {
		first := len(s.spills) - 1
		merges := s.spills[first].merges
		for first > 0 && s.spills[first-1].merges == merges {
			first--
		}
		group := s.spills[first:]
		if len(group) < leastMerged {
			break
		}
		s.spills = s.spills[:first:first]
		for _, r := range group {
			s.chargeIndex(r.blocks, -1)
		}
		step := timeline.Of(s.ctx).Begin(timeline.Merge)
		err := s.addSpill(s.merged(group), merges+1)
		if step.End(); err != nil {
			return err
		}
	}
	return nil
}

func (s *sorter) merged(spills []run) runs.PartitionedStream {
	return func(emit func(int, shuffle.Batch) error) error {
		var blocks []block.Extent
		for partition := range s.Job.Reducers() {
			blocks = blocks[:0]
			for _, r := range spills {
				blocks = r.appendBlock(blocks, partition)
			}
			if len(blocks) == 0 {
				continue
			}
			if err := s.merge(blocks, func(b shuffle.Batch) error { return emit(partition, b) }); err != nil {
				return err
			}
		}
		return nil
	}
}
