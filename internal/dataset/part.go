package dataset

import (
	"context"
	"errors"
	"fmt"

	"github.com/zeebo/xxh3"

	"github.com/shufflebench/shufflebench/internal/dataset/batchfile"
	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/workloads"
	"github.com/shufflebench/shufflebench/workloads/source"
)

// A Cut names one executor's part of an input.
type Cut struct {
	Executor, Executors int
	// Maps counts those of the whole job.
	Maps int
}

// span is the range of the executor's splits, out of n.
func (c Cut) span(n int) (first, end int) {
	return c.Executor * n / c.Executors, (c.Executor + 1) * n / c.Executors
}

// A Part is what one executor of a cluster holds. It survives a trip through JSON.
type Part struct {
	Cut Cut
	// Whole describes all of the input, and has no files. Its Answer covers only
	// the executor's share of the keys: the parts' answers add up to the job's.
	Whole Dataset
	// Splits has the records of the executor's maps.
	Splits Dataset
}

// PreparePart is [Prepare] for one executor, into a folder that the caller removes.
// Executors exchange no data for it, so that the answer does not depend on a shuffle.
// Each therefore reads the whole input twice: once to compute the answer for its share
// of the keys, and once to keep its own splits.
func PreparePart(ctx context.Context, w workloads.Workload, spec workloads.Spec, cut Cut, dir string) (*Part, error) {
	if cut.Maps < 1 || cut.Executor < 0 || cut.Executor >= cut.Executors {
		return nil, fmt.Errorf("there is no part %d of %d in %d maps", cut.Executor, cut.Executors, cut.Maps)
	}
	whole, err := solveShare(ctx, w, spec, cut, dir)
	if err != nil {
		return nil, err
	}
	sources, err := sourcesOf(w, spec)
	if err != nil {
		return nil, err
	}
	for i, n := range whole.mapsByInput(cut.Maps) {
		first, end := cut.span(n)
		size := whole.Files[i].Bytes
		offset := func(split int) int64 { return size/int64(n)*int64(split) + size%int64(n)*int64(split)/int64(n) }
		keepBytes(sources[i], offset(first), offset(end), size)
	}
	p := &Part{Cut: cut, Whole: *whole, Splits: Dataset{Dir: dir}}
	return p, p.Splits.write(ctx, sources)
}

// solveShare describes the whole input, with the answer for the executor's share of the keys.
func solveShare(ctx context.Context, w workloads.Workload, spec workloads.Spec, cut Cut, dir string) (*Dataset, error) {
	sources, err := sourcesOf(w, spec)
	if err != nil {
		return nil, err
	}
	seen := make([]batchfile.Info, len(sources))
	for i, s := range sources {
		keepKeys(s, cut, &seen[i])
	}
	solved, err := prepare(ctx, w, sources, dir)
	if err != nil {
		return nil, err
	}
	whole := &Dataset{Workload: w.Name, Op: w.Op, CountGroups: w.CountGroups, Answer: solved.Answer}
	whole.describe(sources, seen)
	return whole, solved.Remove()
}

// keepKeys narrows a source to the executor's share of the keys, and describes all that it read.
func keepKeys(s *source.Source, cut Cut, seen *batchfile.Info) {
	// Any seed will do that is not the partitioner's or the solver's.
	const seed = 0x5eed_0f_5a1e
	read := s.Read
	s.Read = func(ctx context.Context, emit func(shuffle.Batch) error) error {
		*seen = batchfile.Info{Layout: s.Layout}
		hash, kept := xxh3.New(), shuffle.Batch{Layout: s.Layout}
		err := read(ctx, func(b shuffle.Batch) error {
			_, _ = hash.Write(b.Data) // a hash cannot fail
			seen.Records, seen.Bytes = seen.Records+int64(b.Len), seen.Bytes+int64(len(b.Data))
			kept.Reset()
			for key, value := range b.All() {
				if xxh3.HashSeed(key, seed)%uint64(cut.Executors) == uint64(cut.Executor) {
					kept.Append(key, value)
				}
			}
			return emit(kept)
		})
		seen.Digest = hash.Sum64()
		return err
	}
}

// keepBytes narrows a source of size bytes to the records that end in (from, to].
func keepBytes(s *source.Source, from, to, size int64) {
	read := s.Read
	s.Read = func(ctx context.Context, emit func(shuffle.Batch) error) error {
		var at int64
		err := read(ctx, func(b shuffle.Batch) error {
			start := at
			at += int64(len(b.Data))
			b, _ = b.Cut(int(min(max(to-start, 0), at-start)))
			_, b = b.Cut(int(min(max(from-start, 0), at-start)))
			return emit(b)
		})
		if err == nil && at != size {
			return errors.New("the input changed while it was being read")
		}
		return err
	}
}

// Placement returns the inputs for a cluster's driver, whose splits are all nil, and for
// each map the executor whose [Part] holds its split.
func (d *Dataset) Placement(maps, executors int) (inputs []shuffle.Input, holders []int) {
	for i, n := range d.mapsByInput(maps) {
		inputs = append(inputs, shuffle.Input{Layout: d.Files[i].Layout, Bytes: d.Files[i].Bytes, Splits: make([]shuffle.Split, n)})
		for e := range executors {
			for split, end := (Cut{e, executors, maps}).span(n); split < end; split++ {
				holders = append(holders, e)
			}
		}
	}
	return inputs, holders
}

// Open is like [Dataset.Open], but the splits of other executors are nil.
func (p *Part) Open() (inputs []shuffle.Input, done func(), err error) {
	inputs, _ = p.Whole.Placement(p.Cut.Maps, p.Cut.Executors)
	counts := make([]int, len(inputs))
	for i, input := range inputs {
		first, end := p.Cut.span(len(input.Splits))
		counts[i] = end - first
	}
	own, done, err := p.Splits.open(counts)
	for i, input := range own {
		first, _ := p.Cut.span(len(inputs[i].Splits))
		copy(inputs[i].Splits[first:], input.Splits)
	}
	return inputs, done, err
}
