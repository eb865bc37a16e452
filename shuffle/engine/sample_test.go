package engine_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"reflect"
	"slices"
	"testing"

	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/engine"
	"github.com/shufflebench/shufflebench/shuffle/shuffletest"
)

func partitioningOf(t *testing.T, cfg engine.Config, in shuffle.Input) (p shuffle.Partitioning) {
	cfg.Op = shuffle.Sort
	_, err := stub{start: func(env *shuffle.Env, job *shuffle.Job) error {
		if env.ID == 0 {
			p = job.Partitioning
		}
		return nil
	}}.run(t.Context(), cfg, in)
	must(t, err)
	if !p.Range || !slices.IsSortedFunc(p.Sample, bytes.Compare) {
		t.Fatal("a sort was not given a sorted sample")
	}
	return p
}

func keyOf(n int) []byte { return binary.BigEndian.AppendUint64(nil, uint64(n)) }

// A span is a split of consecutive keys that can only be sampled.
type span struct {
	shuffle.Split
	from, to int
}

func (s span) Sample(_ context.Context, n int) (keys [][]byte, records int64, err error) {
	for i := range n {
		keys = append(keys, keyOf(s.from+(2*i+1)*(s.to-s.from)/(2*n)))
	}
	return keys, int64(s.to - s.from), nil
}

func TestRangesAreEvenAndRepeatable(t *testing.T) {
	const n, reducers = 20_000, 8
	ascending := func(i int) (key, value []byte) { return keyOf(i), keyOf(0) }
	lopsided := shuffle.Input{Layout: pairs, Bytes: 16 * n, Splits: []shuffle.Split{span{from: 630, to: n}}}
	for i := range 63 {
		lopsided.Splits = append(lopsided.Splits, span{from: 10 * i, to: 10*i + 10})
	}
	for name, in := range map[string]shuffle.Input{
		"fixed":    shuffletest.NewInput(pairs, 3, n, ascending),
		"variable": shuffletest.NewInput(shuffle.Layout{Key: shuffle.Variable, Value: 8}, 1, n, ascending),
		"lopsided": lopsided,
	} {
		p := partitioningOf(t, config(reducers, 2, 3), in)
		if again := partitioningOf(t, config(reducers, 2, 3), in); !reflect.DeepEqual(p, again) {
			t.Errorf("%s: two runs drew different samples", name)
		}
		sizes, partitioner := make([]int, reducers), p.Partitioner()
		for i := range n {
			sizes[partitioner.Of(keyOf(i))]++
		}
		if slices.Max(sizes) > n/reducers*3/2 {
			t.Errorf("%s: partitions hold %v records", name, sizes)
		}
	}
}

func TestTheSampleFitsTheBudget(t *testing.T) {
	in := shuffletest.NewInput(shuffle.Layout{Key: 3000}, 2, 500, func(i int) (key, value []byte) { return bytes.Repeat(keyOf(i), 375), nil })
	cfg := config(64, 1, 1)
	cfg.Memory = shuffle.MinSlotMemory
	sample := partitioningOf(t, cfg, in).Sample
	if size := len(slices.Concat(sample...)); len(sample) < 4 || size != len(sample)<<10 || size > shuffle.MinSlotMemory/16 {
		t.Errorf("%d keys take %d bytes", len(sample), size)
	}
}
