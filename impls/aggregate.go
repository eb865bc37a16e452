package impls

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/shufflebench/shufflebench/impls/aggregator"
	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/memory"
	"github.com/shufflebench/shufflebench/shuffle/part"
)

type addFunc func(part.Origin, shuffle.Batch) error

func (e *executor) aggregation(mem *memory.Grant) part.Aggregation {
	job := e.Host.Job
	return part.Aggregation{Env: e.Host.Env, Memory: mem, Op: job.Op, Layout: job.Layouts[0], Combiner: job.Combiner, Codec: job.Codec}
}

// aggregate passes what fill adds through a new aggregator to emit. A combine
// takes its estimate of distinct keys from keys, and leaves the true number there.
func aggregate(ctx context.Context, design part.AggregatorDesign, spec part.Aggregation, keys *atomic.Int64, fill func(addFunc) error, emit func(shuffle.Batch) error) (err error) {
	spec.Keys = int(keys.Load())
	agg := design.New(ctx, spec)
	defer func() { err = errors.Join(err, agg.Close()) }()
	if err := fill(agg.Add); err != nil {
		return err
	}
	var rows int64
	err = agg.Finish(func(b shuffle.Batch) error {
		rows += int64(b.Len)
		return emit(b)
	})
	if err == nil && spec.Op == shuffle.Combine {
		keys.Store(rows)
	}
	return err
}

// A combinedSplit gives one record for each key of another split.
type combinedSplit struct {
	*executor
	mem   *memory.Grant
	split shuffle.Split
}

func (s combinedSplit) Read(ctx context.Context, emit func(shuffle.Batch) error) error {
	spec := s.aggregation(s.mem)
	spec.MapSide = true
	design := s.aggregator
	if design.Name == aggregator.Merge.Name {
		design = aggregator.External // it would sort every record only to fold it
	}
	// An estimate depends on which task ran last, and changes the order of the table's
	// output. Use one only where that order cannot change the size of a block.
	keys := &s.mapKeys
	if spec.Layout.Width() == 0 || spec.Codec != "" && spec.Codec != shuffle.NoCompression {
		keys = new(atomic.Int64)
	}
	return aggregate(ctx, design, spec, keys, func(add addFunc) error {
		// A table that can spill would grow to the task's whole share. Keep a quarter of
		// that for a writer that can spill, which needs it when the table is emitted.
		if design.Spills && s.writerDesign.Spills {
			room := s.mem.Share() / 4
			s.mem.Charge(room)
			defer s.mem.Charge(-room)
		}
		return s.split.Read(ctx, func(b shuffle.Batch) error { return add(part.Origin{}, b) })
	}, emit)
}
