package tuned

import (
	"cmp"
	"context"
	"errors"

	"github.com/shufflebench/shufflebench/impls/aggregator"
	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/memory"
	"github.com/shufflebench/shufflebench/shuffle/part"
)

// A source is the records of one input. It can be read more than once.
type source struct {
	bytes int64
	read  func(consume func(part.Origin, shuffle.Batch) error) error
}

// A keyRange is the records of some adjacent pieces of the key space. Its partitioner
// cuts each partition into perPartition pieces, and numbers them all from 0.
type keyRange struct {
	partitioner                 *shuffle.Partitioner
	first, pieces, perPartition int
	inputs                      [2]source
}

func (k keyRange) partition() int { return k.first / k.perPartition }

// A reducer runs one reduce task.
type reducer struct {
	*executor
	assignment
	ctx      context.Context
	task     shuffle.ReduceTask
	mem      *memory.Grant
	out      shuffle.Sink
	received []int64
}

func (e *executor) Reduce(ctx context.Context, task shuffle.ReduceTask, mem *memory.Grant, out shuffle.Sink) ([]int64, error) {
	a, err := parseNote(task.Note)
	if err = cmp.Or(err, e.prefetcher.Stop()); err != nil {
		return nil, err
	}
	r := &reducer{executor: e, assignment: a, ctx: ctx, task: task, mem: mem, out: out, received: make([]int64, task.Last-task.First+1)}
	bucket := keyRange{partitioner: e.partitioner, first: a.bucket << e.shift, pieces: len(r.received), perPartition: e.pieces, inputs: r.sources()}
	if ways := r.subdivisions(bucket); bucket.pieces > 1 || ways > 1 {
		room := mem.Share() * 3 / 8
		if r.need(bucket)/int64(ways) > mem.Share()/3 {
			room = 0 // reducing one lane will need that memory
		}
		return r.received, r.subdivide(bucket, ways, room)
	}
	return r.received, r.reduce(bucket)
}

// sources returns the blocks that the task is assigned.
func (r *reducer) sources() (inputs [2]source) {
	var refs [2][]part.Ref
	for _, ref := range part.Refs(r.Tracker.Statuses(), r.bucket) {
		refs[ref.Input] = append(refs[ref.Input], ref)
	}
	// Slices go by the number of blocks, since a map that is run again may change their sizes.
	all := refs[r.slicedInput]
	refs[r.slicedInput] = all[len(all)*r.slice/r.slices : len(all)*(r.slice+1)/r.slices]

	for i, refs := range refs {
		for _, ref := range refs {
			inputs[i].bytes += ref.Size
		}
		inputs[i].read = func(consume func(part.Origin, shuffle.Batch) error) error {
			return r.gatherer.Gather(r.ctx, r.mem, refs, consume)
		}
	}
	return inputs
}

// counted returns an input whose first reading adds to the partition's received
// records. Of the tasks that all read a join's smaller input, only the first counts it.
func (r *reducer) counted(k keyRange, input int) source {
	src, count := k.inputs[input], input == r.slicedInput || r.slice == 0
	received := &r.received[k.partition()-r.task.First]
	return source{src.bytes, func(consume func(part.Origin, shuffle.Batch) error) error {
		defer func() { count = false }()
		return src.read(func(from part.Origin, b shuffle.Batch) error {
			if count {
				*received += int64(b.Len)
			}
			return consume(from, b)
		})
	}}
}

// reduce applies the operator to a range of one piece.
func (r *reducer) reduce(k keyRange) error {
	emit := func(b shuffle.Batch) error { return r.out.Write(k.partition(), b) }
	in := r.counted(k, 0)
	switch r.Job.Op {
	case shuffle.Repartition:
		return in.read(func(_ part.Origin, b shuffle.Batch) error { return emit(b) })
	case shuffle.Join:
		return r.join([2]source{in, r.counted(k, 1)}, emit)
	case shuffle.Combine:
		return r.combine(in, emit)
	default:
		if least, known := k.partitioner.Least(k.first); r.isHot(in) && (r.Job.Op == shuffle.Group || known) {
			in = r.withoutHotKey(in, least, known, emit)
		}
		return r.aggregate(in, 0, emit)
	}
}

// A combineRatio is how many keys and bytes a combine gave for each byte of its input.
type combineRatio struct{ keys, bytes float64 }

// tableSize estimates the memory that combining input bytes would take.
func (c combineRatio) tableSize(input int64) int64 {
	const perKey = 80 // three slots, in a table whose size is a power of two
	return int64((perKey*c.keys + c.bytes) * float64(input))
}

func (r *reducer) combine(in source, emit func(shuffle.Batch) error) error {
	s, size := &r.slots[r.task.Slot], float64(in.bytes)
	var keys, bytes int
	err := r.aggregate(in, int(s.ratio.keys*size), func(b shuffle.Batch) error {
		keys, bytes = keys+b.Len, bytes+len(b.Data)
		return emit(b)
	})
	s.ratio = combineRatio{float64(keys) / size, float64(bytes) / size}
	return err
}

// aggregate spills only when skew or a poor estimate has left a range too large.
func (r *reducer) aggregate(in source, keys int, emit func(shuffle.Batch) error) (err error) {
	a := aggregator.External.New(r.ctx, part.Aggregation{
		Env: r.Env, Memory: r.mem, Op: r.Job.Op, Layout: r.Job.Layouts[0], Combiner: r.Job.Combiner, Codec: r.Job.Codec, Keys: keys,
	})
	defer func() { err = errors.Join(err, a.Close()) }()
	if err := in.read(a.Add); err != nil {
		return err
	}
	return a.Finish(emit)
}
