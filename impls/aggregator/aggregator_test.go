package aggregator_test

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/shufflebench/shufflebench/impls/aggregator"
	"github.com/shufflebench/shufflebench/internal/intercept"
	"github.com/shufflebench/shufflebench/internal/testgen"
	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/memory"
	"github.com/shufflebench/shufflebench/shuffle/part"
	"github.com/shufflebench/shufflebench/shuffle/vfs"
)

// aggregate runs one aggregator, and returns its output and its number of spills.
func aggregate(dir string, design part.AggregatorDesign, spec part.Aggregation, budget int64, sortedBlocks func(int) bool, in []testgen.Record) (out []testgen.Record, spills int64, err error) {
	files := 0
	fs := intercept.Files{FS: vfs.OS{}, Hook: func(op intercept.FileOp, _ string) error {
		files += map[intercept.FileOp]int{intercept.OpOpen: 1, intercept.OpRemove: -1}[op]
		return nil
	}}
	env := &shuffle.Env{Slots: 1, Memory: memory.NewPool(budget, memory.Pooled, 1), Scratch: vfs.NewScratch(fs, dir, 4), Counters: new(shuffle.Counters)}
	spec.Env, spec.Memory = env, env.Memory.Task(context.Background())
	a := design.New(context.Background(), spec)
	defer func() {
		if err = errors.Join(err, a.Close()); spec.Memory.Held() != 0 || files != 0 {
			err = errors.New("memory or files were left behind")
		}
		spills, err = env.Counters.Spills.Load(), errors.Join(err, env.Scratch.Close(), env.Memory.Close())
	}()
	for i, block := range slices.Collect(slices.Chunk(in, 150)) {
		from := part.Origin{Block: i, Sorted: sortedBlocks(i), Lent: i%3 == 0}
		if from.Sorted {
			block = testgen.Sorted(block)
		}
		if err := a.Add(from, testgen.Batch(spec.Layout, block)); err != nil {
			return nil, 0, err
		}
	}
	err = a.Finish(func(b shuffle.Batch) error {
		out = append(out, testgen.Decode(b)...)
		return nil
	})
	return out, 0, err
}

func folded(c shuffle.Combiner, in []testgen.Record) (out []testgen.Record) {
	for _, r := range testgen.Sorted(in) {
		if last := len(out) - 1; last >= 0 && out[last].Key == r.Key {
			out[last].Value = string(c.Fold(nil, []byte(out[last].Value), []byte(r.Value)))
		} else {
			out = append(out, r)
		}
	}
	return out
}

func keyRuns(records []testgen.Record) int {
	return len(slices.CompactFunc(slices.Clone(records), func(a, b testgen.Record) bool { return a.Key == b.Key }))
}

func TestAggregatorsMatchAPlainFold(t *testing.T) {
	dir := t.TempDir()
	greatest := shuffle.Combiner{Bytes: func(dst, a, b []byte) []byte { return append(dst, slices.MaxFunc([][]byte{a, b}, bytes.Compare)...) }}
	for _, design := range []part.AggregatorDesign{aggregator.HashMap, aggregator.External, aggregator.Merge} {
		t.Run(design.Name, func(t *testing.T) {
			testgen.Check(t, func(t *rapid.T) {
				spec := part.Aggregation{
					Op:     rapid.SampledFrom([]shuffle.Op{shuffle.Combine, shuffle.Group, shuffle.Sort}).Draw(t, "op"),
					Codec:  rapid.SampledFrom([]shuffle.Codec{shuffle.NoCompression, shuffle.LZ4}).Draw(t, "codec"),
					Layout: testgen.Layout(t), Combiner: greatest,
				}
				if spec.Layout.Value == 8 {
					spec.Combiner = []shuffle.Combiner{{Sum: true}, {Word: func(a, b uint64) uint64 { return a ^ b }}, greatest}[rapid.IntRange(0, 2).Draw(t, "combiner")]
				}
				in, sorted := testgen.Records(t, spec.Layout, 1500), rapid.Uint16().Draw(t, "sorted blocks")
				budget := rapid.SampledFrom([]int64{16 << 10, 64 << 10, 16 << 20}).Draw(t, "budget")
				got, _, err := aggregate(dir, design, spec, budget, func(i int) bool { return sorted>>i&1 == 1 }, in)
				if !design.Spills && budget < 1<<20 && errors.Is(err, memory.ErrOutOfMemory) {
					return
				}
				want := testgen.Sorted(in)
				if spec.Op == shuffle.Combine {
					want = folded(spec.Combiner, in)
				}
				if err != nil || !slices.Equal(testgen.Sorted(got), want) || keyRuns(got) != keyRuns(want) {
					t.Fatalf("%d records in %d runs, want %d in %d; error %v", len(got), keyRuns(got), len(want), keyRuns(want), err)
				}
				if spec.Op == shuffle.Sort && !slices.IsSortedFunc(got, func(a, b testgen.Record) int { return cmp.Compare(a.Key, b.Key) }) {
					t.Fatal("the output is out of order")
				}
			})
		})
	}
}

func TestHundredsOfSpillsMergeInPasses(t *testing.T) {
	in := make([]testgen.Record, 100000)
	for i := range in {
		in[i] = testgen.Record{Key: string([]byte{byte(i * 7), byte(i >> 8 % 4)}), Value: "\x01\x00\x00\x00\x00\x00\x00\x00"}
	}
	spec := part.Aggregation{Op: shuffle.Combine, Layout: shuffle.Layout{Key: 2, Value: 8}, Combiner: shuffle.Combiner{Sum: true}}
	unsorted := func(int) bool { return false }
	got, spills, err := aggregate(t.TempDir(), aggregator.External, spec, 16<<10, unsorted, in)
	if err != nil || spills < 500 || !slices.Equal(got, folded(spec.Combiner, in)) {
		t.Errorf("%d keys after %d spills, error %v", len(got), spills, err)
	}
	if _, _, err := aggregate(t.TempDir(), aggregator.HashMap, spec, 16<<10, unsorted, in); !errors.Is(err, memory.ErrOutOfMemory) {
		t.Errorf("the hashmap in the same budget: %v", err)
	}
}
