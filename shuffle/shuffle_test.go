package shuffle_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"slices"
	"sort"
	"testing"

	"pgregory.net/rapid"

	"github.com/shufflebench/shufflebench/internal/testgen"
	"github.com/shufflebench/shufflebench/shuffle"
)

func TestBatchRoundTripAndCut(t *testing.T) {
	testgen.Check(t, func(t *rapid.T) {
		layout := testgen.Layout(t)
		want := testgen.Records(t, layout, 50)
		b := testgen.Batch(layout, want)
		size := 0
		for _, r := range want {
			size += layout.Size(len(r.Key), len(r.Value))
		}
		if len(b.Data) != size {
			t.Fatalf("encoded %d bytes, and Size says %d", len(b.Data), size)
		}
		limit := rapid.IntRange(-1, size+1).Draw(t, "limit")
		head, tail := b.Cut(limit)
		got := testgen.Decode(head, tail)
		if !slices.Equal(got, want) || head.Len != len(testgen.Decode(head)) || head.Len+tail.Len != len(want) {
			t.Fatalf("cut into %d and %d records: got %q, want %q", head.Len, tail.Len, got, want)
		}
		next, _ := tail.CutSome(0)
		if len(head.Data) > max(limit, 0) || tail.Len > 0 && len(head.Data)+len(next.Data) <= limit {
			t.Fatalf("the head has %d bytes and the next record %d, for a limit of %d", len(head.Data), len(next.Data), limit)
		}
	})
}

func TestAnEmptyBatchCutsAtAnySize(t *testing.T) {
	empty := shuffle.Batch{Layout: shuffle.Layout{Key: shuffle.Variable}}
	if head, tail := empty.Cut(-1); head.Len != 0 || tail.Len != 0 {
		t.Errorf("cut into %d and %d records", head.Len, tail.Len)
	}
}

func TestALayoutCannotPassTheLargestRecord(t *testing.T) {
	for value, valid := range map[int]bool{shuffle.MaxRecordSize: true, shuffle.MaxRecordSize + 1: false} {
		if err := (shuffle.Layout{Key: shuffle.Variable, Value: value}).Validate(); (err == nil) != valid {
			t.Errorf("a value of %d bytes: %v", value, err)
		}
	}
}

func TestJoinedValuesSplitAgain(t *testing.T) {
	long := bytes.Repeat([]byte("l"), 300)
	for _, left := range []shuffle.Layout{{Key: 8, Value: 300}, {Key: 8, Value: shuffle.Variable}} {
		joined := shuffle.AppendJoined(nil, left, long, []byte("right"))
		l, r := shuffle.SplitJoined(left, joined)
		if !bytes.Equal(l, long) || string(r) != "right" || len(joined) != shuffle.JoinedLen(left, 300, 5) {
			t.Errorf("%v: %d bytes split into %d and %q", left, len(joined), len(l), r)
		}
	}
}

func TestPartitionersAgree(t *testing.T) {
	testgen.Check(t, func(t *rapid.T) {
		layout := testgen.Layout(t)
		records := testgen.Records(t, layout, 200)
		p := shuffle.Partitioning{Reducers: rapid.IntRange(1, 70).Draw(t, "reducers"), Range: rapid.Bool().Draw(t, "range")}
		for _, r := range records[:len(records)/2] {
			p.Sample = append(p.Sample, []byte(r.Key))
		}
		slices.SortFunc(p.Sample, bytes.Compare)
		pieces := rapid.IntRange(1, 5).Draw(t, "pieces")
		whole, refined := p.Partitioner(), p.Refined(pieces)
		ids := refined.Assign(testgen.Batch(layout, records), nil)
		for i, r := range records {
			key := []byte(r.Key)
			if int(ids[i]) != refined.Of(key) || int(ids[i])/pieces != whole.Of(key) || whole.Of(key) >= p.Reducers {
				t.Fatalf("key %q: piece %d in a batch, %d alone, partition %d", key, ids[i], refined.Of(key), whole.Of(key))
			}
			if !p.Range || len(p.Sample) == 0 {
				continue
			}
			want := sort.Search(p.Reducers-1, func(i int) bool {
				return bytes.Compare(p.Sample[(i+1)*len(p.Sample)/p.Reducers], key) > 0
			})
			if least, ok := whole.Least(want); whole.Of(key) != want || ok && bytes.Compare(least, key) > 0 {
				t.Fatalf("key %q: partition %d from %q, want %d", key, whole.Of(key), least, want)
			}
		}
	})
}

func TestHashSpreadsCountingKeys(t *testing.T) {
	const keys = 1 << 16
	for _, reducers := range []int{3, 7, 64} {
		for _, shift := range []int{0, 16, 32, 48} {
			p, counts := shuffle.Partitioning{Reducers: reducers}.Partitioner(), make([]int, reducers)
			for i := range uint64(keys) {
				counts[p.Of(binary.LittleEndian.AppendUint64(nil, i<<shift))]++
			}
			if skew := float64(slices.Max(counts)*reducers) / keys; skew > 1.15 {
				t.Errorf("%d reducers, keys shifted by %d: skew %.2f", reducers, shift, skew)
			}
		}
	}
}

func TestIndexFindsEveryBlock(t *testing.T) {
	testgen.Check(t, func(t *rapid.T) {
		sizes := rapid.SliceOfN(rapid.SampledFrom([]int64{0, 0, 1, 200, 5 << 30}), 0, 200).Draw(t, "sizes")
		var builder shuffle.IndexBuilder
		for i, size := range sizes {
			builder.Add(i, size)
		}
		index, err := shuffle.ParseIndex(builder.Index())
		if err != nil {
			t.Fatal(err)
		}
		var want []shuffle.IndexEntry
		var offset int64
		for i, size := range append(sizes, 0) {
			e := shuffle.IndexEntry{Number: i}
			if size > 0 {
				e.Offset, e.Size = offset, size
				want, offset = append(want, e), offset+size
			}
			if got := index.Find(i); got != e {
				t.Fatalf("found %v, want %v", got, e)
			}
		}
		if got := slices.Collect(index.All()); !slices.Equal(got, want) || index.Len() != len(want) || index.Bytes() != offset {
			t.Fatalf("listed %v in %d bytes, want %v in %d", got, index.Bytes(), want, offset)
		}
	})
}

func FuzzParseIndex(f *testing.F) {
	var builder shuffle.IndexBuilder
	for i := range 40 {
		builder.Add(3*i, int64(i))
	}
	f.Add([]byte(builder.Index()))
	f.Fuzz(func(t *testing.T, data []byte) {
		index, err := shuffle.ParseIndex(data)
		if err != nil {
			return
		}
		for e := range index.All() {
			if got := index.Find(e.Number); got != e {
				t.Fatalf("listed %v and found %v", e, got)
			}
		}
	})
}

func TestTrackerKeepsTheLatestAttempt(t *testing.T) {
	var tracker shuffle.Tracker
	tracker.Publish(shuffle.MapStatus{Map: 1}, shuffle.MapStatus{Map: 0})
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	seen := 0
	for statuses := range tracker.Watch(ctx) {
		if seen += len(statuses); seen == 2 {
			go tracker.Publish(shuffle.MapStatus{Map: 1, Attempt: 1})
		} else {
			cancel()
		}
	}
	got := tracker.Statuses()
	if seen != 3 || len(got) != 2 || got[0].Map != 0 || got[1].Attempt != 1 {
		t.Errorf("watched %d statuses, and ended with %+v", seen, got)
	}
}
