package tuned

import (
	"bytes"
	"context"
	"errors"
	"math"

	"github.com/shufflebench/shufflebench/internal/spill"
	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/part"
)

const (
	// minLane is the least memory for a lane, however many partitions a bucket has.
	minLane = 256
	// minPieces makes headway even when the budget has no room for its lanes.
	minPieces = 4
)

// A span is the records of some neighbouring parts, when each partition is cut
// into perPartition of them.
type span struct {
	first, parts, perPartition int
	inputs                     [2]source
}

// need estimates the memory that reducing one of a span's parts would take.
func (r *reducer) need(s span) int64 {
	input := 0
	if r.Job.Op == shuffle.Join {
		input = 1 - largerInput([2]int64{s.inputs[0].bytes, s.inputs[1].bytes})
	}
	size := s.inputs[input].bytes / int64(s.parts)
	switch r.Job.Op {
	case shuffle.Repartition:
		return 0
	case shuffle.Combine:
		return r.slots[r.task.Slot].folded.tableSize(size)
	default:
		return footprint(r.Job.Layouts[input], size)
	}
}

// subdivisions is how many pieces to cut each of a span's parts into, so that
// they fit in memory.
func (r *reducer) subdivisions(s span) int {
	need, share := r.need(s), r.mem.Share()
	// A join must divide. The other operators can merge, which skew does not slow.
	if need <= share || r.Job.Op != shuffle.Join && r.isSkewed(s) {
		return 1
	}
	count := int64(r.Job.Reducers() * s.perPartition)
	finest := math.MaxUint32 / count
	if p := r.Job.Partitioning; p.Range {
		if finest = int64(len(p.Sample)) / count; finest <= need/share {
			return 1
		}
	}
	affordable := max(share/2/(4*minChunk), minPieces) / int64(s.parts)
	return int(max(min(4*need/share, affordable, fastBuckets, finest), 1))
}

// isSkewed reports whether a span has far more than its part of all map output.
func (r *reducer) isSkewed(s span) bool {
	var total int64
	for _, status := range r.Tracker.Statuses() {
		total += status.Blocks.Bytes()
	}
	return s.inputs[0].bytes/int64(s.parts) > 3*total/int64(r.Job.Reducers()*s.perPartition)
}

// subdivide scatters a span into lanes, so many for each of its parts, and
// reduces each lane in turn. The lanes may keep room bytes of records in memory.
func (r *reducer) subdivide(s span, pieces int, room int64) (err error) {
	first, lanes, perPartition := s.first*pieces, s.parts*pieces, s.perPartition*pieces
	partitioner := r.buckets
	if perPartition > r.pieces {
		partitioner = r.Job.Partitioning.Refined(perPartition)
	}

	// The chunks are freed with the task's grant.
	keep := func(size int) []byte {
		if room -= int64(size); room < 0 {
			return nil
		}
		return r.mem.TryAlloc(size)
	}
	chunkSize := min(r.mem.Share()*5/8-room, (s.inputs[0].bytes+s.inputs[1].bytes)/4) / int64(lanes)
	writer := newBucketWriter(r.Env, r.Job.Codec, lanes, int(min(max(chunkSize, minLane), maxChunk)), keep)
	defer func() { err = errors.Join(err, writer.file.Remove()) }()

	outputs := make([]*output, len(r.Job.Layouts))
	ids := &r.slots[r.task.Slot].ids
	for i := range outputs {
		outputs[i], err = writer.write(r.ctx, r.mem, func() error {
			return s.inputs[i].read(func(_ part.Origin, b shuffle.Batch) error {
				*ids = partitioner.Assign(b, *ids)
				for j := range *ids {
					(*ids)[j] -= uint32(first)
				}
				return writer.Add(b, *ids)
			})
		})
		if err != nil {
			return err
		}
	}

	for lane := range lanes {
		piece := span{first: first + lane, parts: 1, perPartition: perPartition}
		for i, out := range outputs {
			if piece.inputs[i], err = r.lane(out, lane, r.Job.Layouts[i]); err != nil {
				return err
			}
		}
		if err := r.reduceLane(piece, partitioner); err != nil {
			return err
		}
	}
	return nil
}

// reduceLane divides a lane again if it is still too large, and has keys to tell apart.
func (r *reducer) reduceLane(s span, partitioner *shuffle.Partitioner) error {
	if s.inputs[0].bytes+s.inputs[1].bytes == 0 {
		return nil
	}
	if pieces := r.subdivisions(s); pieces > 1 {
		switch err := checkOneKey(s.inputs[:len(r.Job.Layouts)]); {
		case errors.Is(err, errSeveralKeys):
			return r.subdivide(s, pieces, 0)
		case err != nil:
			return err
		}
	}
	return r.reduce(s.portion(partitioner))
}

func (s span) portion(partitioner *shuffle.Partitioner) portion {
	p := portion{partition: s.first / s.perPartition, inputs: s.inputs}
	p.least, p.hasLeast = partitioner.Least(s.first)
	return p
}

var errSeveralKeys = errors.New("the records have more than one key")

// checkOneKey reads until it meets a second key, and then returns errSeveralKeys.
func checkOneKey(inputs []source) error {
	var only []byte
	for _, in := range inputs {
		err := in.read(func(_ part.Origin, b shuffle.Batch) error {
			for key := range b.All() {
				if only == nil {
					only = append([]byte{}, key...)
				}
				if !bytes.Equal(key, only) {
					return errSeveralKeys
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// lane returns the records that a bucketWriter put in one lane.
func (r *reducer) lane(out *output, lane int, layout shuffle.Layout) (source, error) {
	extents, err := out.Extents(nil, lane)
	var src source
	for _, e := range extents {
		src.bytes += e.Size
	}
	src.read = func(consume func(part.Origin, shuffle.Batch) error) error {
		reader := spill.NewReader(r.mem, layout, r.FrameSize())
		defer reader.Close()
		return reader.Each(extents, func(b shuffle.Batch, lent bool) error {
			if r.ctx.Err() != nil {
				return context.Cause(r.ctx)
			}
			return consume(part.Origin{Lent: lent}, b)
		})
	}
	return src, err
}
