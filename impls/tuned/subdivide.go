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
	// minLaneSize is the least memory for a lane, however many partitions a bucket has.
	minLaneSize = 256
	// minLanes is how many lanes to use even if the budget has no room for them,
	// since dividing must make progress.
	minLanes = 4
)

// need estimates the memory that reducing one piece of a range would take.
func (r *reducer) need(k keyRange) int64 {
	input := 0
	if r.Job.Op == shuffle.Join {
		input = 1 - largerInput([2]int64{k.inputs[0].bytes, k.inputs[1].bytes})
	}
	size := k.inputs[input].bytes / int64(k.pieces)
	switch r.Job.Op {
	case shuffle.Repartition:
		return 0
	case shuffle.Combine:
		return r.slots[r.task.Slot].ratio.tableSize(size)
	default:
		return footprint(r.Job.Layouts[input], size)
	}
}

// subdivisions is how many ways to cut each piece of a range, so that the results fit in memory.
func (r *reducer) subdivisions(k keyRange) int {
	need, share := r.need(k), r.mem.Share()
	// A join has no other way to fit. The other operators can spill and merge, which
	// is the better way for a skewed range, since dividing does not part one key's records.
	if need <= share || r.Job.Op != shuffle.Join && r.isSkewed(k) {
		return 1
	}
	count := int64(r.Job.Reducers() * k.perPartition)
	finest := math.MaxUint32 / count
	if p := r.Job.Partitioning; p.Range {
		if finest = int64(len(p.Sample)) / count; finest <= need/share {
			return 1
		}
	}
	affordable := max(share/2/(4*minChunk), minLanes) / int64(k.pieces)
	return int(max(min(4*need/share, affordable, fastBuckets, finest), 1))
}

// isSkewed reports whether a range has over three times its even part of all map output.
func (r *reducer) isSkewed(k keyRange) bool {
	var total int64
	for _, status := range r.Tracker.Statuses() {
		total += status.Blocks.Bytes()
	}
	return k.inputs[0].bytes/int64(k.pieces) > 3*total/int64(r.Job.Reducers()*k.perPartition)
}

// subdivide scatters a range into lanes, cutting each of its pieces in the given number
// of ways, and reduces each lane in turn. The lanes may keep room bytes of records in memory.
func (r *reducer) subdivide(k keyRange, ways int, room int64) (err error) {
	first, lanes, perPartition := k.first*ways, k.pieces*ways, k.perPartition*ways
	partitioner := k.partitioner
	if ways > 1 {
		partitioner = r.Job.Partitioning.Refined(perPartition)
	}

	// The chunks are freed with the task's grant.
	keep := func(size int) []byte {
		if room -= int64(size); room < 0 {
			return nil
		}
		return r.mem.TryAlloc(size)
	}
	chunkSize := min(r.mem.Share()*5/8-room, (k.inputs[0].bytes+k.inputs[1].bytes)/4) / int64(lanes)
	writer := newBucketWriter(r.Env, r.Job.Codec, lanes, int(min(max(chunkSize, minLaneSize), maxChunk)), keep)
	defer func() { err = errors.Join(err, writer.file.Remove()) }()

	outputs := make([]*output, len(r.Job.Layouts))
	ids := &r.slots[r.task.Slot].ids
	for i := range outputs {
		outputs[i], err = writer.write(r.ctx, r.mem, func() error {
			return k.inputs[i].read(func(_ part.Origin, b shuffle.Batch) error {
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
		piece := keyRange{partitioner: partitioner, first: first + lane, pieces: 1, perPartition: perPartition}
		for i, out := range outputs {
			piece.inputs[i] = r.lane(out, lane, r.Job.Layouts[i])
		}
		if err := r.reduceLane(piece); err != nil {
			return err
		}
	}
	return nil
}

// reduceLane divides a lane again if it is still too large and has more than one key.
func (r *reducer) reduceLane(k keyRange) error {
	if k.inputs[0].bytes+k.inputs[1].bytes == 0 {
		return nil
	}
	if ways := r.subdivisions(k); ways > 1 {
		switch err := checkOneKey(k.inputs[:len(r.Job.Layouts)]); {
		case errors.Is(err, errSeveralKeys):
			return r.subdivide(k, ways, 0)
		case err != nil:
			return err
		}
	}
	return r.reduce(k)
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
func (r *reducer) lane(out *output, lane int, layout shuffle.Layout) (src source) {
	extents, _ := out.Extents(nil, lane) // the list is in memory, so this cannot fail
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
	return src
}
