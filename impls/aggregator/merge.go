package aggregator

import (
	"context"

	"github.com/shufflebench/shufflebench/internal/records"
	"github.com/shufflebench/shufflebench/internal/runs"
	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/part"
)

// hadoopMergeWidth is Hadoop's mapreduce.task.io.sort.factor.
const hadoopMergeWidth = 10

// Merge holds sorted blocks in memory, merges them to disk whenever the budget
// is full, and ends with a merge of both. It sorts blocks that arrive unsorted.
var Merge = part.AggregatorDesign{
	Name:    "merge",
	Summary: "merges sorted blocks, through disk where needed",
	Spills:  true,
	New: func(ctx context.Context, spec part.Aggregation) part.Aggregator {
		size := spec.Env.FrameSize()
		a := &mergeAggregator{
			ctx: ctx, batchSize: size, runs: newRuns(spec), runOf: map[int]int{},
			arena: records.NewArena(spec.Memory, 4*size), unsorted: records.NewBuffer(spec.Memory, spec.Layout, size),
		}
		a.runs.Width = hadoopMergeWidth
		return a
	},
}

type mergeAggregator struct {
	ctx       context.Context
	batchSize int
	runs      *runs.Set
	arena     *records.Arena
	inMemory  [][][]byte  // a run for each block, of what came since the last spill
	runOf     map[int]int // by block
	unsorted  *records.Buffer
}

func (a *mergeAggregator) Add(from part.Origin, b shuffle.Batch) error {
	for {
		if from.Sorted {
			b = a.addSorted(from, b)
		} else {
			b = a.unsorted.Add(b, from.Lent)
		}
		if b.Len == 0 {
			return nil
		}
		if err := a.spillSorted(); err != nil {
			return err
		}
		if err := a.spillUnsorted(); err != nil {
			return err
		}
		if err := a.runs.Compact(a.ctx); err != nil {
			return err
		}
	}
}

func (a *mergeAggregator) addSorted(from part.Origin, b shuffle.Batch) (rest shuffle.Batch) {
	for b.Len > 0 {
		head, tail := b.CutSome(a.batchSize)
		piece := head.Data
		if !from.Lent {
			var ok bool
			if piece, _, ok = a.arena.Take(len(head.Data), len(a.inMemory) == 0); !ok {
				break
			}
			copy(piece, head.Data)
		}
		run, ok := a.runOf[from.Block]
		if !ok {
			run = len(a.inMemory)
			a.runOf[from.Block], a.inMemory = run, append(a.inMemory, nil)
		}
		a.inMemory[run] = append(a.inMemory[run], piece)
		b = tail
	}
	return b
}

func (a *mergeAggregator) spillSorted() error {
	if len(a.inMemory) == 0 {
		return nil
	}
	defer a.dropSorted()
	return a.runs.Spill(a.ctx, a.runs.Merged(a.ctx, nil, a.inMemory))
}

func (a *mergeAggregator) dropSorted() {
	a.arena.Reset()
	a.inMemory = nil
	clear(a.runOf)
}

func (a *mergeAggregator) spillUnsorted() error {
	if a.unsorted.Len() == 0 {
		return nil
	}
	return a.runs.Spill(a.ctx, a.drainUnsorted())
}

func (a *mergeAggregator) drainUnsorted() runs.Stream {
	return a.runs.Folded(func(emit func(shuffle.Batch) error) error { return a.unsorted.Drain(true, emit) })
}

func (a *mergeAggregator) Finish(emit func(shuffle.Batch) error) error {
	if a.runs.Len() == 0 && len(a.inMemory) == 0 {
		return a.drainUnsorted()(emit)
	}
	if err := a.spillUnsorted(); err != nil {
		return err
	}
	// Reading runs back takes up to half the share.
	if mem := a.runs.Memory; a.runs.Len() > 0 && mem.Held() > mem.Share()/2 {
		if err := a.spillSorted(); err != nil {
			return err
		}
	}
	return a.runs.Merge(a.ctx, a.inMemory, emit)
}

func (a *mergeAggregator) Close() error {
	a.dropSorted()
	a.unsorted.Reset()
	return a.runs.Close()
}
