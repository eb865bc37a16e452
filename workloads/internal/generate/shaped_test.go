package generate

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/shufflebench/shufflebench/internal/shaped"
	"github.com/shufflebench/shufflebench/internal/testgen"
	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/workloads/source"
)

// partitionsOf lists the partition of each record.
func partitionsOf(t *testing.T, spec source.Spec, reducers int) (partitions []uint32) {
	sources, err := Generator{Keys: Shaped}.Sources(spec)
	if err == nil {
		partitioner := shuffle.Partitioning{Reducers: reducers}.Partitioner()
		err = sources[0].Read(t.Context(), func(b shuffle.Batch) error {
			partitions = append(partitions, partitioner.Assign(b, nil)...)
			return nil
		})
	}
	if err != nil {
		t.Fatal(err)
	}
	return partitions
}

func received(partitions []uint32, reducers int) []int64 {
	counts := make([]int64, reducers)
	for _, p := range partitions {
		counts[p]++
	}
	return counts
}

func TestShapedKeysGiveEachReducerItsShare(t *testing.T) {
	testgen.Check(t, func(r *rapid.T) {
		spec := source.Spec{
			ReducerSizes: append(rapid.SliceOfN(rapid.Int64Range(0, 1<<50), 0, 40).Draw(r, "sizes"), 1),
			Records:      rapid.Int64Range(0, 3000).Draw(r, "records"), Distinct: rapid.Int64Range(0, 500).Draw(r, "distinct"),
			KeyPrefix: rapid.IntRange(0, 3).Draw(r, "prefix"), Seed: rapid.Uint64().Draw(r, "seed"),
		}
		spec.KeySize = spec.KeyPrefix + rapid.IntRange(shaped.MinKeySize, 12).Draw(r, "key")
		var total float64
		for _, size := range spec.ReducerSizes {
			total += float64(size)
		}
		n := len(spec.ReducerSizes)
		for i, got := range received(partitionsOf(t, spec, n), n) {
			if off := float64(got) - float64(spec.Records)*float64(spec.ReducerSizes[i])/total; off < -1.001 || off > 1.001 {
				r.Fatalf("reducer %d is off by %v records", i, off)
			}
		}
	})
}

func TestMoreReducersCannotSplitAHeavyShapedKey(t *testing.T) {
	spec := source.Spec{ReducerSizes: []int64{1, 7, 1, 1}, Records: 40_000, KeySize: 8}
	partitions := partitionsOf(t, spec, 16)
	// The heavy key has 24,000 records, and each reducer about 1,000 of the others. Any tenth of the input is alike.
	for part, share := range map[int]int64{len(partitions): 1, len(partitions) / 10: 10} {
		counts := received(partitions[:part], 16)
		slices.Sort(counts)
		if least, second, most := counts[0]*share, counts[14]*share, counts[15]*share; least < 700 || second > 1300 || most < 24_000 || most > 26_000 {
			t.Errorf("the first %d records went %v", part, counts)
		}
	}
}

func TestBadReducerSizes(t *testing.T) {
	for want, spec := range map[string]source.Spec{
		"above 0":    {ReducerSizes: []int64{0, 0}, KeySize: 8},
		"under 2^63": {ReducerSizes: []int64{1 << 62, 1 << 62}, KeySize: 8},
		"--key-size": {ReducerSizes: []int64{1}, KeySize: 3},
		"--distinct": {ReducerSizes: []int64{1}, KeySize: 8, Distinct: 1 << 25},
	} {
		if _, err := (Generator{Keys: Shaped}).Sources(spec); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: %v, want %q", spec, err, want)
		}
	}
}
