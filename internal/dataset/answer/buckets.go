package answer

import (
	"context"
	"errors"

	"github.com/zeebo/xxh3"

	"github.com/shufflebench/shufflebench/internal/dataset/tempfile"
	"github.com/shufflebench/shufflebench/shuffle"
)

const (
	maxBuckets   = 256
	bucketBuffer = 32 << 10
	// maxDepth is reached only by keys that are each too large for the budget.
	maxDepth = 4
	// entryCost is about what a map spends on a key besides its bytes.
	entryCost = 64
)

// A bucket holds all the records of some keys, from each input.
type bucket struct {
	inputs []shuffle.Input
	depth  int
}

// A solveFunc gives a bucket's part of the answer, or errFull.
type solveFunc func(context.Context, bucket) (Answer, error)

var errFull = errors.New("the bucket's keys do not fit in memory")

// A pass solves the input in buckets whose keys fit in memory.
type pass struct {
	*solver
	solve solveFunc
	// keysOnly says that solve does not look at values.
	keysOnly bool
}

func (p pass) run(ctx context.Context, b bucket) error {
	// Small maps stay in cache and give every core work, which repays the copy.
	if b.depth == 0 && totalBytes(b.inputs) > p.bucketSize() {
		return p.divide(ctx, b)
	}
	part, err := p.solve(ctx, b)
	if errors.Is(err, errFull) {
		return p.divide(ctx, b)
	}
	p.report(part)
	return err
}

func (s *solver) bucketSize() int64 { return max(s.Memory/64, 1) }

// full says whether a bucket that holds this many bytes should be divided.
func (s *solver) full(b bucket, held int64) bool { return held > s.Memory && b.depth < maxDepth }

func (p pass) divide(ctx context.Context, b bucket) error {
	file, err := tempfile.Create(p.Dir)
	if err != nil {
		return err
	}
	defer file.Close()
	parts := make([]bucket, min(totalBytes(b.inputs)/p.bucketSize()+2, maxBuckets))
	for i := range parts {
		parts[i] = bucket{make([]shuffle.Input, len(b.inputs)), b.depth + 1}
	}
	for side := range b.inputs {
		if err := p.scatter(ctx, b, side, file, parts); err != nil {
			return err
		}
	}
	group, ctx := workers(ctx)
	if b.depth > 0 {
		group.SetLimit(1) // The other cores have buckets of their own.
	}
	for _, part := range parts {
		group.Go(func() error { return p.run(ctx, part) })
	}
	return group.Wait()
}

// scatter partitions one of the bucket's inputs among parts, by the hash of each key.
func (p pass) scatter(ctx context.Context, b bucket, side int, file *tempfile.File, parts []bucket) error {
	layout := b.inputs[side].Layout
	if p.keysOnly && layout.Key != 0 {
		layout.Value = 0
	}
	lists := make([]*tempfile.List, len(parts))
	for i := range lists {
		lists[i] = &tempfile.List{File: file}
	}
	flush := func(i int, batch *shuffle.Batch) error {
		err := lists[i].Add(*batch)
		if batch.Reset(); cap(batch.Data) > 4*bucketBuffer {
			batch.Data = nil // One large record must not hold its memory for good.
		}
		return err
	}
	group, ctx := workers(ctx)
	for _, split := range b.inputs[side].Splits {
		group.Go(func() error {
			batches := make([]shuffle.Batch, len(parts))
			for i := range batches {
				batches[i].Layout = layout
			}
			err := split.Read(ctx, func(in shuffle.Batch) error {
				for key, value := range in.All() {
					// Each depth takes its own 16 bits of the hash.
					i := int(uint16(xxh3.Hash(key)>>(16*b.depth))) * len(parts) >> 16
					if layout.Value == 0 {
						value = nil
					}
					if batches[i].Append(key, value); len(batches[i].Data) >= bucketBuffer {
						if err := flush(i, &batches[i]); err != nil {
							return err
						}
					}
				}
				return nil
			})
			for i := 0; i < len(batches) && err == nil; i++ {
				err = flush(i, &batches[i])
			}
			return err
		})
	}
	err := group.Wait()
	for i, list := range lists {
		parts[i].inputs[side] = shuffle.Input{Layout: layout, Bytes: list.Bytes, Splits: []shuffle.Split{list}}
	}
	return err
}

func eachBatch(ctx context.Context, input shuffle.Input, visit func(shuffle.Batch) error) error {
	for _, split := range input.Splits {
		if err := split.Read(ctx, visit); err != nil {
			return err
		}
	}
	return nil
}
