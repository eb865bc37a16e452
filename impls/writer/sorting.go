package writer

import (
	"cmp"
	"context"

	"github.com/shufflebench/shufflebench/internal/records"
	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/block"
	"github.com/shufflebench/shufflebench/shuffle/memory"
	"github.com/shufflebench/shufflebench/shuffle/part"
	"github.com/shufflebench/shufflebench/shuffle/timeline"
	"github.com/shufflebench/shufflebench/shuffle/vfs"
)

// An ordering is what the two sorting writers differ in, for one attempt.
type ordering interface {
	// full reports whether to spill before the budget refuses.
	full(*records.Buffer) bool
	// drain orders what the buffer holds.
	drain(*records.Buffer) partitioned
	// merge makes one block of a partition's spilled blocks.
	merge(blocks []block.Extent, emit func(shuffle.Batch) error) error
}

// A sorting is one attempt of a writer that orders its records in a buffer,
// spills it when it is full, and merges the spills into one data file.
type sorting struct {
	*base
	ctx        context.Context
	mem        *memory.Grant
	order      ordering
	spillCodec shuffle.Codec
	buffer     *records.Buffer

	// All spills share one file.
	spillFile   *vfs.Handle
	spillWriter *block.Writer
	spills      []run
	indexBytes  int64 // of the spills
}

func (s *sorting) write(layout shuffle.Layout, split shuffle.Split) (part.Written, error) {
	s.buffer = records.NewBuffer(s.mem, layout, s.FrameSize())
	out := &indexed{ledger: s.ledger}
	var blocks shuffle.Index
	err := s.read(s.ctx, split, s.add)
	if err == nil {
		blocks, err = s.finish(out)
	}
	s.buffer.Reset()
	s.mem.Charge(-s.indexBytes)
	if s.spillWriter != nil {
		s.closeWriter(s.spillWriter)
	}
	if err = cmp.Or(err, remove(s.spillFile)); err != nil {
		return part.Written{}, cmp.Or(err, remove(out.data, out.indexFile))
	}
	s.ledger.Charge(indexedCost)
	return part.Written{Output: out, Blocks: blocks}, nil
}

func (s *sorting) add(b shuffle.Batch) error {
	for b.Len > 0 {
		if b = s.buffer.Add(b, false); b.Len > 0 || s.order.full(s.buffer) {
			if err := s.spill(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *sorting) finish(out *indexed) (blocks shuffle.Index, err error) {
	stream := s.order.drain(s.buffer)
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
	writer := s.newWriter(out.data, s.Job.Codec)
	defer s.closeWriter(writer)
	written, err := writeRun(s.ctx, writer, stream)
	if err != nil {
		return nil, err
	}
	if out.indexFile, err = s.create("index"); err != nil {
		return nil, err
	}
	return written.blocks, out.writeIndex(written.blocks)
}

func (s *sorting) spill() (err error) {
	if s.buffer.Len() == 0 {
		return nil
	}
	if s.spillFile == nil {
		if s.spillFile, err = s.Scratch.Create("spill"); err != nil {
			return err
		}
		s.spillWriter = s.newWriter(s.spillFile, s.spillCodec)
	}
	defer timeline.Of(s.ctx).Begin(timeline.Spill).End()
	s.Counters.Spills.Add(1)
	if err := s.addSpill(s.order.drain(s.buffer), 0); err != nil {
		return err
	}
	s.buffer.Reset()
	return s.compact()
}

func (s *sorting) addSpill(stream partitioned, merges int) error {
	r, err := writeRun(s.ctx, s.spillWriter, stream)
	if err != nil {
		return err
	}
	r.merges = merges
	s.spills = append(s.spills, r)
	s.Counters.SpillBytes.Add(r.size)
	timeline.Of(s.ctx).Add(r.size, 0)
	s.chargeIndex(r, 1)
	return nil
}

func (s *sorting) chargeIndex(r run, sign int64) {
	const runCost = 64
	cost := sign * int64(runCost+len(r.blocks))
	s.indexBytes += cost
	s.mem.Charge(cost)
}

// compact merges the latest spills while their indexes crowd the buffer. It
// merges only like with like, so a record is rewritten a logarithmic number of times.
func (s *sorting) compact() error {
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
			s.chargeIndex(r, -1)
		}
		step := timeline.Of(s.ctx).Begin(timeline.Merge)
		err := s.addSpill(s.merged(group), merges+1)
		if step.End(); err != nil {
			return err
		}
	}
	return nil
}

func (s *sorting) merged(spills []run) partitioned {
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
			if err := s.order.merge(blocks, func(b shuffle.Batch) error { return emit(partition, b) }); err != nil {
				return err
			}
		}
		return nil
	}
}

func (s *sorting) newWriter(file *vfs.Handle, codec shuffle.Codec) *block.Writer {
	s.Counters.Buffers.Add(int64(s.FrameSize()))
	return block.NewWriter(file, codec, s.mem, s.FrameSize())
}

func (s *sorting) closeWriter(w *block.Writer) {
	s.Counters.Buffers.Add(-int64(s.FrameSize()))
	w.Close()
}
