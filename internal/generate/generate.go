// Package generate makes seeded records. Record i depends only on the seed and
// on i, so the bytes are the same however many cores make them.
package generate

import (
	"context"
	"encoding/binary"
	"slices"

	"github.com/shufflebench/shufflebench/internal/dataset/jsonl"
	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/workloads/source"
)

// The independent streams of one seed.
const (
	keyStream = iota
	prefixStream
	factStream
	dimensionStream
	orderStream
)

const (
	taskBytes = 512 << 10
	// maxAmount keeps the sum of maxRecords amounts within 63 bits.
	maxAmount = 1 << 20
)

// Values is a kind of value.
type Values int

// The kinds.
const (
	// Payload is random bytes.
	Payload Values = iota
	// Amounts are never 0, so that a lost or repeated record changes a sum.
	Amounts
	// Ones sum to a count.
	Ones
)

// Dimension says whether there is a second input, and which keys it holds.
type Dimension int

// The second inputs. Each has Spec.Distinct keys, once each.
const (
	NoDimension Dimension = iota
	// EveryKey matches each record of the first input once.
	EveryKey
	// MostKeys lacks every fourth key, and has as many of its own.
	MostKeys
)

// A Recipe is a kind of generated input.
type Recipe struct {
	Keys      Keys
	Values    Values
	Dimension Dimension
}

// Sources returns the inputs that the spec asks for, or says what to change.
func (r Recipe) Sources(spec source.Spec) ([]*source.Source, error) {
	spec, err := r.resolve(spec)
	if err != nil {
		return nil, err
	}
	keys := newSpeller(spec, r.Keys, uint64(r.keysUsed(spec.Distinct)))
	sources := []*source.Source{r.input(spec, factStream, spec.Records, r.Keys.picker(spec, keys), keys)}
	if r.Dimension != NoDimension {
		pick := func(i uint64, _ *source.Random) uint64 {
			if r.Dimension == MostKeys && i%4 == 3 {
				return uint64(spec.Distinct) + i/4
			}
			return i
		}
		sources = append(sources, r.input(spec, dimensionStream, spec.Distinct, pick, keys))
	}
	return sources, nil
}

func (r Recipe) input(spec source.Spec, stream uint64, records int64, pick picker, keys *speller) *source.Source {
	layout := shuffle.Layout{Key: spec.KeySize, Value: spec.ValueSize}
	width, seed := layout.Width(), source.Random(spec.Seed).At(stream)
	noise := spec.ValueSize - int(spec.Compressible*float64(spec.ValueSize))
	task := func(first int64, n int) source.Task {
		return func(b *shuffle.Batch) error {
			b.Data, b.Len = slices.Grow(b.Data, n*width)[:n*width], n
			var random source.Random
			for i := range n {
				number, record := uint64(first)+uint64(i), b.Data[i*width:(i+1)*width]
				random = seed.At(number)
				keys.spell(record[:layout.Key], pick(number, &random))
				switch value := record[layout.Key:]; r.Values {
				case Amounts:
					binary.LittleEndian.PutUint64(value, 1+random.Below(maxAmount))
				case Ones:
					binary.LittleEndian.PutUint64(value, 1)
				case Payload:
					fill(value[:noise], &random)
					clear(value[noise:])
				}
			}
			return nil
		}
	}
	plan := func(submit func(source.Task) error) error {
		step := int64(max(taskBytes/width, 1))
		for first := int64(0); first < records; first += step {
			if err := submit(task(first, int(min(step, records-first)))); err != nil {
				return err
			}
		}
		return nil
	}
	value := jsonl.Field{Kind: jsonl.Number}
	if r.Values == Payload {
		value.Kind = jsonl.Hex
	}
	return &source.Source{
		Layout: layout, Bytes: records * int64(width), Key: jsonl.Field{Kind: jsonl.Hex}, Value: value,
		Read: func(ctx context.Context, emit func(shuffle.Batch) error) error {
			return source.Parallel(ctx, layout, plan, emit)
		},
	}
}
