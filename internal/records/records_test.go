package records_test

import (
	"cmp"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/shufflebench/shufflebench/internal/records"
	"github.com/shufflebench/shufflebench/internal/testgen"
	"github.com/shufflebench/shufflebench/internal/testseed"
	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/memory"
)

func TestSortByWord(t *testing.T) {
	rng := testseed.Rand(t)
	for name, word := range map[string]func(i int) uint64{
		"uniform":     func(int) uint64 { return rng.Uint64() },
		"few":         func(int) uint64 { return rng.Uint64N(3) << 62 },
		"exponential": func(int) uint64 { return rng.Uint64() >> rng.UintN(64) },
		"descending":  func(i int) uint64 { return uint64(-i) },
	} {
		for _, n := range []int{0, 1, 24, 25, 1000, 70000} {
			entries := make([]records.Entry, n)
			for i := range entries {
				entries[i] = records.Entry{Word: word(i), Ref: uint64(i)}
			}
			want := slices.Clone(entries)
			slices.SortFunc(want, func(a, b records.Entry) int { return cmp.Or(cmp.Compare(a.Word, b.Word), cmp.Compare(a.Ref, b.Ref)) })
			if records.SortByWord(entries, make([]records.Entry, n)); !slices.Equal(entries, want) {
				t.Errorf("%d %s words are out of order", n, name)
			}
		}
	}
}

func filledBuffer(t *rapid.T, layout shuffle.Layout, held []testgen.Record) (*records.Buffer, *memory.Grant) {
	pool := memory.NewPool(1<<30, memory.Pooled, 1)
	mem := pool.Task(t.Context())
	buffer := records.NewBuffer(mem, layout, 2048)
	t.Cleanup(func() {
		buffer.Reset()
		if left, err := mem.Held(), pool.Close(); left != 0 || err != nil {
			t.Errorf("%d bytes left, error %v", left, err)
		}
	})
	for part := range slices.Chunk(held, 100) {
		buffer.Add(testgen.Batch(layout, part), rapid.Bool().Draw(t, "lent"))
	}
	return buffer, mem
}

func TestPartitionedByKey(t *testing.T) {
	testgen.Check(t, func(t *rapid.T) {
		layout := testgen.Layout(t)
		want := testgen.Records(t, layout, 500)
		buffer, _ := filledBuffer(t, layout, want)
		p := shuffle.Partitioning{Reducers: rapid.IntRange(1, 9).Draw(t, "reducers")}.Partitioner()
		var got []testgen.Record
		err := buffer.Partitioned(p, true, func(partition int, b shuffle.Batch) error {
			if slices.ContainsFunc(p.Assign(b, nil), func(id uint32) bool { return int(id) != partition }) {
				t.Fatalf("a stray record in partition %d", partition)
			}
			got = append(got, testgen.Decode(b)...)
			return nil
		})
		ordered := slices.IsSortedFunc(got, func(a, b testgen.Record) int {
			return cmp.Or(p.Of([]byte(a.Key))-p.Of([]byte(b.Key)), cmp.Compare(a.Key, b.Key))
		})
		if err != nil || !ordered || !slices.Equal(testgen.Sorted(got), testgen.Sorted(want)) {
			t.Fatalf("%d records of %d, in order: %v, error %v", len(got), len(want), ordered, err)
		}
	})
}

func TestLookupJoins(t *testing.T) {
	testgen.Check(t, func(t *rapid.T) {
		layouts := [2]shuffle.Layout{testgen.Layout(t), testgen.Layout(t)}
		layouts[1].Key = layouts[0].Key
		sides := [2][]testgen.Record{testgen.Records(t, layouts[0], 60), testgen.Records(t, layouts[1], 60)}
		for i := 0; i < min(len(sides[0]), len(sides[1])); i += 2 {
			sides[1][i].Key = sides[0][i].Key
		}
		var got, want []testgen.Record
		for _, l := range sides[0] {
			for _, r := range sides[1] {
				if l.Key == r.Key {
					want = append(want, testgen.Record{Key: l.Key, Value: string(shuffle.AppendJoined(nil, layouts[0], []byte(l.Value), []byte(r.Value)))})
				}
			}
		}
		build := rapid.IntRange(0, 1).Draw(t, "build side")
		buffer, mem := filledBuffer(t, layouts[build], sides[build])
		lookup := buffer.Lookup()
		defer lookup.Close()
		out := records.NewPacker(mem, shuffle.JoinLayout(layouts[0], layouts[1]), 256, func(b shuffle.Batch) error {
			got = append(got, testgen.Decode(b)...)
			return nil
		})
		err := out.Finish(lookup.Join(testgen.Batch(layouts[1-build], sides[1-build]), build == 1, out))
		if err != nil || !slices.Equal(testgen.Sorted(got), testgen.Sorted(want)) {
			t.Fatalf("%d rows of %d, error %v", len(got), len(want), err)
		}
	})
}
