// Package generate makes seeded records. Record i depends only on the seed and
// on i, so the bytes are the same however many cores make them.
package generate

import (
	"context"
	"encoding/binary"
	"slices"

	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/workloads/internal/parallel"
	"github.com/shufflebench/shufflebench/workloads/internal/splitmix"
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

// Dimension says whether there is a second input, the dimension table of a join, and which keys it holds.
type Dimension int

// The second inputs. Each has Spec.Distinct keys, once each.
const (
	NoDimension Dimension = iota
	// EveryKey matches each record of the first input once.
	EveryKey
	// MostKeys lacks every fourth key, and has as many of its own.
	MostKeys
)

// A Generator makes one kind of input.
type Generator struct {
	Keys      Keys
	Values    Values
	Dimension Dimension
}

// Sources returns the inputs that the spec asks for, or says what to change.
func (g Generator) Sources(spec source.Spec) ([]*source.Source, error) {
	spec, err := g.resolve(spec)
	if err != nil {
		return nil, err
	}
	used := uint64(spec.Distinct)
	if g.Dimension == MostKeys {
		used += used / 4
	}
	keys := newKeyEncoder(spec, g.Keys, used)
	sources := []*source.Source{g.input(spec, factStream, spec.Records, g.Keys.picker(spec, keys), keys)}
	if g.Dimension != NoDimension {
		pick := func(i uint64, _ *splitmix.Stream) uint64 {
			if g.Dimension == MostKeys && i%4 == 3 {
				return uint64(spec.Distinct) + i/4
			}
			return i
		}
		sources = append(sources, g.input(spec, dimensionStream, spec.Distinct, pick, keys))
	}
	return sources, nil
}

func (g Generator) input(spec source.Spec, stream uint64, records int64, pick picker, keys *keyEncoder) *source.Source {
	layout := shuffle.Layout{Key: spec.KeySize, Value: spec.ValueSize}
	width, seed := layout.Width(), splitmix.Stream(spec.Seed).At(stream)
	noise := spec.ValueSize - int(spec.Compressible*float64(spec.ValueSize))
	fillBatch := func(b *shuffle.Batch, first int64, n int) {
		b.Data, b.Len = slices.Grow(b.Data, n*width)[:n*width], n
		var random splitmix.Stream
		for i := range n {
			number, record := uint64(first)+uint64(i), b.Data[i*width:(i+1)*width]
			random = seed.At(number)
			keys.encode(record[:layout.Key], pick(number, &random))
			switch value := record[layout.Key:]; g.Values {
			case Amounts:
				binary.LittleEndian.PutUint64(value, 1+random.Below(maxAmount))
			case Ones:
				binary.LittleEndian.PutUint64(value, 1)
			case Payload:
				fill(value[:noise], &random)
				clear(value[noise:])
			}
		}
	}
	plan := func(submit parallel.Submit) error {
		step := int64(max(taskBytes/width, 1))
		for first := int64(0); first < records; first += step {
			task := func(b *shuffle.Batch) error {
				fillBatch(b, first, int(min(step, records-first)))
				return nil
			}
			if err := submit(task); err != nil {
				return err
			}
		}
		return nil
	}
	value := source.Field{Kind: source.Number}
	if g.Values == Payload {
		value.Kind = source.Hex
	}
	return &source.Source{
		Layout: layout, Bytes: records * int64(width), Key: source.Field{Kind: source.Hex}, Value: value,
		Read: func(ctx context.Context, emit func(shuffle.Batch) error) error {
			return parallel.Run(ctx, layout, plan, emit)
		},
	}
}
