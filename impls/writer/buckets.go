package writer

import (
	"cmp"
	"context"

	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/block"
	"github.com/shufflebench/shufflebench/shuffle/part"
	"github.com/shufflebench/shufflebench/shuffle/vfs"
)

// A fileGroup is a file for each reducer, made when it is first needed.
type fileGroup struct {
	files []*vfs.Handle
	// ends is where each file's committed segments end. What an aborted attempt
	// left after that is in no extent, and the next attempt writes over it.
	ends []int64
}

func newFileGroup(reducers int) fileGroup {
	return fileGroup{make([]*vfs.Handle, reducers), make([]int64, reducers)}
}

// buckets are the segments that one attempt appends to a file group.
type buckets struct {
	fileGroup
	writer  *base
	encoder *block.Encoder
	sizes   []int64
}

func (w *base) newBuckets(group fileGroup) *buckets {
	return &buckets{group, w, block.NewEncoder(w.Job.Codec), make([]int64, len(group.files))}
}

// write seals a lane, which starts with room for a header, and appends it to its
// bucket. An empty lane leaves an empty file.
func (b *buckets) write(ctx context.Context, partition int, lane part.Lane) (err error) {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if b.files[partition] == nil {
		if b.files[partition], err = b.writer.create("bucket"); err != nil {
			return err
		}
	}
	if lane.Records == 0 {
		return nil
	}
	frame := b.encoder.Seal(lane.Buf, lane.Records)
	offset := b.ends[partition] + b.sizes[partition]
	b.sizes[partition] += int64(len(frame))
	return b.files[partition].WriteAt(frame, offset)
}

// commit makes the segments part of their files.
func (b *buckets) commit() part.Written {
	var blocks, starts shuffle.IndexBuilder
	for partition, size := range b.sizes {
		if size > 0 {
			blocks.Add(partition, size)
			starts.Add(partition, b.ends[partition])
			b.ends[partition] += size
		}
	}
	out := &segments{files: b.files, blocks: blocks.Index(), starts: starts.Index()}
	b.writer.metadata.Charge(int64(len(out.starts)))
	return part.Written{Output: out, Blocks: out.blocks}
}

// writeOwnFiles gives an attempt a file group of its own to fill.
func (w *base) writeOwnFiles(fill func(*buckets) error) (part.Written, error) {
	b := w.newBuckets(newFileGroup(w.Job.Reducers()))
	if err := fill(b); err != nil {
		return part.Written{}, cmp.Or(err, remove(b.files...))
	}
	cost := pointerCost * len(b.files)
	for partition, size := range b.sizes {
		if size == 0 {
			b.files[partition] = nil // nobody will ask for it
		} else {
			cost += handleCost
		}
	}
	w.metadata.Charge(int64(cost))
	return b.commit(), nil
}

// segments is the output of one attempt in a file group.
type segments struct {
	files  []*vfs.Handle
	blocks shuffle.Index
	// starts holds each segment's offset in its file, stored as an Index's sizes for
	// compactness. An offset of 0 is left out, and Find gives 0 for it.
	starts shuffle.Index
}

func (s *segments) Extents(dst []block.Extent, number int) ([]block.Extent, error) {
	size := s.blocks.Find(number).Size
	if size == 0 {
		return dst, nil
	}
	return append(dst, block.Extent{File: s.files[number], Offset: s.starts.Find(number).Size, Size: size}), nil
}
