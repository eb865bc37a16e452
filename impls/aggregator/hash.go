// Package aggregator holds the designs that combine, group or sort the records
// that reach a reducer.
//
// [HashMap] keeps them in memory, [External] also spills to disk, and [Merge]
// merges blocks that arrive sorted. Pass one to impls.Compose with a writer and a
// fetcher. To use one in an implementation of your own, call its New for each
// task, then Add for each batch, Finish and Close.
package aggregator

import (
	"context"
	"math/rand/v2"

	"github.com/shufflebench/shufflebench/internal/records"
	"github.com/shufflebench/shufflebench/internal/runs"
	"github.com/shufflebench/shufflebench/internal/table"
	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/part"
)

// HashMap keeps everything in memory, and fails past its budget.
var HashMap = part.AggregatorDesign{
	Name:    "hashmap",
	Summary: "an in-memory table; out of memory past its budget",
	New: func(ctx context.Context, spec part.Aggregation) part.Aggregator {
		return &hashAggregator{ctx: ctx, spec: spec, store: newStore(spec), runs: newRuns(spec)}
	},
}

// External spills the same table as sorted runs, and merges them.
var External = part.AggregatorDesign{
	Name:    "external",
	Summary: "the same table, spilled as sorted runs and merged",
	Spills:  true,
	New: func(ctx context.Context, spec part.Aggregation) part.Aggregator {
		return &hashAggregator{ctx: ctx, spec: spec, store: newStore(spec), runs: newRuns(spec), spills: true}
	},
}

type hashAggregator struct {
	ctx    context.Context
	spec   part.Aggregation
	store  store
	runs   *runs.Set
	spills bool
}

func newRuns(spec part.Aggregation) *runs.Set {
	set := &runs.Set{Env: spec.Env, Memory: spec.Memory, Layout: spec.Layout, Codec: spec.Codec}
	if spec.Op == shuffle.Combine {
		set.Combiner = spec.Combiner
	}
	return set
}

func (a *hashAggregator) Add(from part.Origin, b shuffle.Batch) error {
	for b = a.store.Add(b, from.Lent); b.Len > 0; b = a.store.Add(b, from.Lent) {
		makeRoom := a.spec.Memory.WaitForMemory
		if a.spills {
			makeRoom = a.spill
		}
		if err := makeRoom(); err != nil {
			return err
		}
	}
	return nil
}

func (a *hashAggregator) spill() error {
	if err := a.runs.Spill(a.ctx, func(emit func(shuffle.Batch) error) error { return a.store.Drain(true, emit) }); err != nil {
		return err
	}
	return a.runs.Compact(a.ctx)
}

func (a *hashAggregator) Finish(emit func(shuffle.Batch) error) error {
	if a.runs.Len() == 0 {
		return a.store.Drain(a.spec.Op == shuffle.Sort, emit)
	}
	if err := a.spill(); err != nil {
		return err
	}
	return a.runs.Merge(a.ctx, nil, emit)
}

func (a *hashAggregator) Close() error {
	a.store.Reset()
	return a.runs.Close()
}

// A store keeps records in memory. When drained, it gives those of one key together.
type store interface {
	Add(b shuffle.Batch, lent bool) (rest shuffle.Batch)
	Drain(sorted bool, emit func(shuffle.Batch) error) error
	Reset()
}

func newStore(spec part.Aggregation) store {
	if spec.Op != shuffle.Combine {
		return records.NewBuffer(spec.Memory, spec.Layout, spec.Env.FrameSize())
	}
	cfg := table.Config{Memory: spec.Memory, Layout: spec.Layout, Combiner: spec.Combiner, BatchSize: spec.Env.FrameSize(), Keys: spec.Keys}
	if !spec.MapSide {
		cfg.Seed = rand.Uint64()
	}
	return combiningStore{table.New(cfg)}
}

// A combiningStore holds one record per key.
type combiningStore struct{ table.Table }

func (s combiningStore) Add(b shuffle.Batch, _ bool) shuffle.Batch { return s.Table.Add(b) }
