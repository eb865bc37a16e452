package tuned

import (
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

// A portion is records of one partition that are reduced together.
type portion struct {
	partition int
	// least is a key that no record is below, if one is known.
	least    []byte
	hasLeast bool
	inputs   [2]source
}

// A reducer runs one reduce task.
type reducer struct {
	*executor
	ctx      context.Context
	task     shuffle.ReduceTask
	mem      *memory.Grant
	out      shuffle.Sink
	received []int64
	// shared is the input that every piece of a hot bucket reads whole, or -1.
	shared int
}

func (e *executor) Reduce(ctx context.Context, task shuffle.ReduceTask, mem *memory.Grant, out shuffle.Sink) ([]int64, error) {
	if err := e.prefetcher.Stop(); err != nil {
		return nil, err
	}
	r := &reducer{executor: e, ctx: ctx, task: task, mem: mem, out: out, received: make([]int64, task.Last-task.First+1)}
	inputs := r.sources()
	if parts := r.subdivisions(inputs); task.Last > task.First || parts > 1 {
		return r.received, r.subdivide(inputs, parts)
	}
	p := portion{partition: task.First, inputs: inputs}
	p.least, p.hasLeast = e.buckets.Least(task.Block << e.shift)
	return r.received, r.reduce(p)
}

// sources returns the task's blocks: for a piece of a bucket, its part of the larger input.
func (r *reducer) sources() (inputs [2]source) {
	var refs [2][]part.Ref
	for _, ref := range part.Refs(r.Tracker.Statuses(), r.task.Block) {
		refs[ref.Input] = append(refs[ref.Input], ref)
	}
	// A map that is made again has the same blocks, but they may have other sizes.
	large := r.task.Input
	all := refs[large]
	refs[large] = all[len(all)*r.task.Piece/r.task.Pieces : len(all)*(r.task.Piece+1)/r.task.Pieces]
	r.shared = 1 - large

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

// counted returns an input whose first reading adds to the partition's records.
func (r *reducer) counted(p portion, input int) source {
	src, count := p.inputs[input], input != r.shared || r.task.Piece == 0
	return source{src.bytes, func(consume func(part.Origin, shuffle.Batch) error) error {
		defer func() { count = false }()
		return src.read(func(from part.Origin, b shuffle.Batch) error {
			if count {
				r.received[p.partition-r.task.First] += int64(b.Len)
			}
			return consume(from, b)
		})
	}}
}

func (r *reducer) reduce(p portion) error {
	emit := func(b shuffle.Batch) error { return r.out.Write(p.partition, b) }
	in := r.counted(p, 0)
	switch r.Job.Op {
	case shuffle.Repartition:
		return in.read(func(_ part.Origin, b shuffle.Batch) error { return emit(b) })
	case shuffle.Join:
		return r.join([2]source{in, r.counted(p, 1)}, emit)
	case shuffle.Combine:
		return r.combine(in, emit)
	default:
		if r.isHot(in) && (r.Job.Op == shuffle.Group || p.hasLeast) {
			in = r.withoutHotKey(in, p, emit)
		}
		return r.aggregate(in, 0, emit)
	}
}

func (r *reducer) combine(in source, emit func(shuffle.Batch) error) error {
	s, keys := &r.slots[r.task.Slot], 0
	err := r.aggregate(in, int(s.keysPerByte*float64(in.bytes)), func(b shuffle.Batch) error {
		keys += b.Len
		return emit(b)
	})
	s.keysPerByte = float64(keys) / float64(in.bytes)
	return err
}

// aggregate spills only when skew or an unknown input size has left a bucket too large.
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
