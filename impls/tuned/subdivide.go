package tuned

import (
	"context"
	"errors"
	"io"

	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/block"
	"github.com/shufflebench/shufflebench/shuffle/part"
)

// minLane is the least memory for a lane, however many partitions a bucket has.
const minLane = 256

// subdivisions is how many parts to cut each of the task's partitions into, so
// that the smaller side of a join fits in memory. Other operators merge instead.
func (r *reducer) subdivisions(inputs [2]source) int {
	if r.Job.Op != shuffle.Join {
		return 1
	}
	small := 1 - largerInput([2]int64{inputs[0].bytes, inputs[1].bytes})
	partitions, share := int64(len(r.received)), r.mem.Share()
	need := footprint(r.Job.Layouts[small], inputs[small].bytes) / partitions
	if need <= share {
		return 1
	}
	return int(max(min(4*need/share, share/8/(4*minChunk)/partitions, fastBuckets), 1))
}

// subdivide scatters a bucket once more, and reduces each part in turn.
func (r *reducer) subdivide(inputs [2]source, parts int) (err error) {
	perPartition := r.pieces * parts
	partitioner := r.buckets
	if parts > 1 {
		partitioner = r.Job.Partitioning.Refined(perPartition)
	}
	first, lanes := r.task.Block<<r.shift*parts, len(r.received)*parts

	// The chunks are freed with the task's grant.
	room := r.mem.Share() * 3 / 8
	keep := func(size int) []byte {
		if room -= int64(size); room < 0 {
			return nil
		}
		return r.mem.TryAlloc(size)
	}
	chunkSize := min(r.mem.Share()/4, (inputs[0].bytes+inputs[1].bytes)/4) / int64(lanes)
	spool := newSpool(r.Env, r.Job.Codec, lanes, int(min(max(chunkSize, minLane), maxChunk)), keep)
	defer func() { err = errors.Join(err, spool.remove()) }()

	outputs := make([]*output, len(r.Job.Layouts))
	ids := &r.slots[r.task.Slot].ids
	for i := range outputs {
		outputs[i], err = spool.fill(r.mem, func() error {
			return inputs[i].read(func(_ part.Origin, b shuffle.Batch) error {
				*ids = partitioner.Assign(b, *ids)
				for j := range *ids {
					(*ids)[j] -= uint32(first)
				}
				return spool.Add(b, *ids)
			})
		})
		if err != nil {
			return err
		}
	}

	for lane := range lanes {
		p := portion{partition: (first + lane) / perPartition}
		p.least, p.hasLeast = partitioner.Least(first + lane)
		for i, out := range outputs {
			if p.inputs[i], err = r.lane(out, lane, r.Job.Layouts[i]); err != nil {
				return err
			}
		}
		if p.inputs[0].bytes+p.inputs[1].bytes == 0 {
			continue
		}
		if err := r.reduce(p); err != nil {
			return err
		}
	}
	return nil
}

// lane returns the records that a spool put in one lane.
func (r *reducer) lane(out *output, lane int, layout shuffle.Layout) (source, error) {
	extents, err := out.Extents(nil, lane)
	var src source
	for _, e := range extents {
		src.bytes += e.Size
	}
	src.read = func(consume func(part.Origin, shuffle.Batch) error) error {
		reader := block.NewBatchReader(r.mem, layout, r.FrameSize())
		defer reader.Close()
		for reader.Reset(extents); r.ctx.Err() == nil; {
			b, lent, err := reader.Next()
			if errors.Is(err, io.EOF) {
				return nil
			}
			if err != nil {
				return err
			}
			if err := consume(part.Origin{Lent: lent}, b); err != nil {
				return err
			}
		}
		return context.Cause(r.ctx)
	}
	return src, err
}
