package table

import (
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/shufflebench/shufflebench/internal/keys"
	"github.com/shufflebench/shufflebench/internal/records"
	"github.com/shufflebench/shufflebench/internal/testseed"
	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/memory"
)

func testGrant(t *testing.T) *memory.Grant {
	pool := memory.NewPool(64<<20, memory.Pooled, 1)
	t.Cleanup(func() {
		if used, err := pool.Used(), pool.Close(); used != 0 || err != nil {
			t.Errorf("%d bytes left, error %v", used, err)
		}
	})
	return pool.Task(t.Context())
}

func pairs(words ...uint64) shuffle.Batch {
	data, _ := binary.Append(nil, binary.LittleEndian, words)
	return shuffle.Batch{Layout: records.Pairs, Data: data, Len: len(words) / 2}
}

func TestCacheKeepsEverySum(t *testing.T) {
	for _, combiner := range []shuffle.Combiner{{Sum: true}, {Word: func(a, b uint64) uint64 { return a + b }}} {
		rng, want, got := testseed.Rand(t), map[uint64]uint64{}, map[uint64]uint64{}
		var words []uint64
		for range 20000 {
			key, value := []uint64{0, 7, 7, 7, vacant, rng.Uint64N(1000)}[rng.IntN(6)], rng.Uint64()
			words, want[key] = append(words, key, value), want[key]+value
		}
		emitted := 0
		cache := NewCache(Config{Memory: testGrant(t), Combiner: combiner, BatchSize: 256, Keys: 128}, func(b shuffle.Batch) error {
			for key, value := range b.All() {
				got[binary.LittleEndian.Uint64(key)] += binary.LittleEndian.Uint64(value)
			}
			emitted += b.Len
			return nil
		})
		if err := cache.Add(pairs(words...)); err != nil {
			t.Fatal(err)
		}
		if err := cache.Drain(); err != nil || !maps.Equal(got, want) || emitted > 7000 {
			t.Errorf("%d keys of %d in %d records, error %v", len(got), len(want), emitted, err)
		}
	}
}

// A reducer's keys agree in the hash that partitioned them, and must still spread.
func TestKeysOfOnePartitionSpread(t *testing.T) {
	for _, reducers := range []int{8192, 8191} {
		p := shuffle.Partitioning{Reducers: reducers}.Partitioner()
		table := &pairTable{Config: Config{Memory: testGrant(t), Layout: records.Pairs, Combiner: shuffle.Combiner{Sum: true}, BatchSize: 256}}
		var key [8]byte
		for i := uint64(1); table.Len() < 300; i++ {
			if binary.LittleEndian.PutUint64(key[:], i); p.Of(key[:]) == 5 {
				table.Add(pairs(i, 1))
			}
		}
		var displaced uint64
		for i, slot := range table.slots {
			if slot.Word != 0 {
				displaced += (uint64(i) - keys.Mix(slot.Word, table.Seed)) & uint64(len(table.slots)-1)
			}
		}
		if table.Reset(); displaced > 150 {
			t.Errorf("%d reducers: 300 keys took %d extra probes", reducers, displaced)
		}
	}
}

func TestSumCachedMatchesItsTwin(t *testing.T) {
	rng := testseed.Rand(t)
	var words []uint64
	for range 5000 {
		words = append(words, []uint64{0, vacant, rng.Uint64N(100), rng.Uint64()}[rng.IntN(4)], rng.Uint64())
	}
	data := pairs(words...).Data
	run := func(sum func([]records.Entry, []byte, []byte) int) ([]records.Entry, []byte) {
		slots, evicted := slices.Repeat([]records.Entry{{Word: vacant}}, 64), make([]byte, len(data))
		return slots, evicted[:sum(slots, data, evicted)]
	}
	gotSlots, got := run(sumCached)
	if wantSlots, want := run(sumCachedPortable); !slices.Equal(gotSlots, wantSlots) || !slices.Equal(got, want) {
		t.Errorf("evicted %d bytes, want %d, or their contents differ", len(got), len(want))
	}
}

func TestProbesMatchTheirTwins(t *testing.T) {
	rng := testseed.Rand(t)
	var words []uint64
	for range 1000 {
		words = append(words, 1+rng.Uint64N(100), rng.Uint64())
	}
	data := pairs(append(words, 0, 1, 2, 3)...).Data
	run := func(sum func([]records.Entry, []byte, []byte, uint64, uint64) (int, int, int)) string {
		slots, missed := make([]records.Entry, 64), make([]byte, len(data))
		taken, size, added := sum(slots, data, missed, 7, 3)
		return fmt.Sprintf("%v %v %v %x", taken, added, slots, missed[:size])
	}
	if got, want := run(sumAtProbe), run(sumAtProbePortable); got != want {
		t.Errorf("got %.80s, want %.80s", got, want)
	}
	place := func(f func([]records.Entry, []byte, []byte, uint64, uint64, []hit) (int, int, int)) string {
		slots, missed, hits := make([]records.Entry, 64), make([]byte, len(data)), make([]hit, len(data)/pairSize)
		taken, size, found := f(slots, data, missed, 7, 3, hits)
		return fmt.Sprintf("%v %v %v %x", taken, hits[:found], slots, missed[:size])
	}
	if got, want := place(placeAtProbe), place(placeAtProbePortable); got != want {
		t.Errorf("got %.80s, want %.80s", got, want)
	}
}
