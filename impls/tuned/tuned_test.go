package tuned

import (
	"encoding/binary"
	"fmt"
	"math"
	"strconv"
	"testing"

	"github.com/shufflebench/shufflebench/internal/records"
	"github.com/shufflebench/shufflebench/internal/testseed"
	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/engine"
	"github.com/shufflebench/shufflebench/shuffle/shuffletest"
)

func word(n uint64) []byte { return binary.LittleEndian.AppendUint64(nil, n) }

func run(t *testing.T, cfg engine.Config, inputs ...shuffle.Input) engine.Metrics {
	t.Helper()
	cfg.Reducers, cfg.Executors, cfg.Cores = 4, 2, 2
	metrics, err := shuffletest.CheckCase(t.Context(), Implementation, shuffletest.Case{Config: cfg, Inputs: inputs})
	if err != nil {
		t.Fatal(err)
	}
	return metrics
}

func TestCombineFollowsTheKeys(t *testing.T) {
	const n = 120_000
	rng := testseed.Rand(t)
	zipf := func() uint64 { return uint64(math.Pow(1e7, rng.Float64())) }
	for _, c := range []struct {
		name        string
		key         func() uint64
		least, most float64 // of the records, that reach reducers
	}{
		{"few", func() uint64 { return rng.Uint64N(100) }, 0, 0.01},
		{"some", func() uint64 { return rng.Uint64N(3000) }, 0, 0.2},
		{"skewed", zipf, 0.4, 0.75},
		// A quarter of these repeat within a map, which is not worth a table.
		{"many", func() uint64 { return rng.Uint64N(50_000) }, 0.95, 1},
	} {
		for _, layout := range []shuffle.Layout{records.Pairs, {Key: shuffle.Variable, Value: 8}} {
			for _, fold := range []shuffle.Combiner{{Sum: true}, {Word: func(a, b uint64) uint64 { return a ^ b }}} {
				input := shuffletest.NewInput(layout, 4, n, func(i int) (key, value []byte) {
					if layout == records.Pairs {
						return word(c.key()), word(uint64(i))
					}
					return strconv.AppendUint(nil, c.key(), 10), word(uint64(i))
				})
				var received int64
				for _, count := range run(t, engine.Config{Op: shuffle.Combine, Combiner: fold, Settings: shuffle.Settings{Combine: true, Memory: 64 << 20}}, input).Received {
					received += count
				}
				if share := float64(received) / n; share < c.least || share > c.most {
					t.Errorf("%s keys, %v: %.3f of the records were shuffled, want %v to %v", c.name, layout, share, c.least, c.most)
				}
			}
		}
	}
}

func TestAHotKeyIsStreamedAndNotSpilledAgain(t *testing.T) {
	rng := testseed.Rand(t)
	input := shuffletest.NewInput(records.Pairs, 4, 200_000, func(i int) (key, value []byte) {
		if i%10 > 0 {
			return []byte("hot key!"), word(uint64(i))
		}
		return word(rng.Uint64()), word(uint64(i))
	})
	for _, op := range []shuffle.Op{shuffle.Group, shuffle.Sort} {
		if m := run(t, engine.Config{Op: op, Settings: shuffle.Settings{Memory: 1 << 20}}, input); m.SpillBytes == 0 || m.SpillBytes > m.ShuffleBytes {
			t.Errorf("%v: spilled %d bytes of the %d shuffled", op, m.SpillBytes, m.ShuffleBytes)
		}
	}
}

func TestAHotBucketIsSplitAmongSlots(t *testing.T) {
	job := &shuffle.Job{
		Op: shuffle.Repartition, Layouts: []shuffle.Layout{records.Pairs}, Partitioning: shuffle.Partitioning{Reducers: 2}, Bytes: 17 << 20,
		Settings: shuffle.Settings{Maps: 16, Executors: 1, Cores: 4, Memory: 1 << 30},
	}
	statuses := make([]shuffle.MapStatus, job.Maps)
	for i := range statuses {
		var blocks shuffle.IndexBuilder
		blocks.Add(0, 64<<10)
		blocks.Add(1, 1<<20)
		statuses[i] = shuffle.MapStatus{Map: i, Blocks: blocks.Index()}
	}
	for _, task := range plan(job, statuses) {
		if task.Cost > job.Bytes/int64(2*job.Cores) {
			t.Errorf("a task has %d of the job's %d bytes", task.Cost, job.Bytes)
		}
	}
}

// Three of these records are too many for the budget, and no division can part them.
func TestDividingStopsAtOneKey(t *testing.T) {
	const n, size = 300, 100_000
	input := shuffletest.NewInput(shuffle.Layout{Key: 8, Value: size}, 2, n, func(i int) (key, value []byte) {
		return word(uint64(i / 3)), append(word(uint64(i)), make([]byte, size-8)...)
	})
	for op, most := range map[shuffle.Op]int64{shuffle.Join: 4, shuffle.Cogroup: 8} {
		if m := run(t, engine.Config{Op: op, Settings: shuffle.Settings{Memory: 512 << 10}}, input, input); m.SpillBytes.Load() > most*m.ShuffleBytes.Load() {
			t.Errorf("%v: spilled %d bytes of the %d shuffled", op, m.SpillBytes, m.ShuffleBytes)
		}
	}
}

func TestAnInputOfUnknownSizeFarPastTheBudget(t *testing.T) {
	rng := testseed.Rand(t)
	input := shuffletest.NewInput(shuffle.Layout{Key: shuffle.Variable, Value: 8}, 3, 200_000, func(i int) (key, value []byte) {
		return fmt.Appendf(nil, "%040d", rng.Uint64N(500_000)), word(uint64(i))
	})
	input.Bytes = 0
	for op, inputs := range map[shuffle.Op][]shuffle.Input{
		shuffle.Combine: {input}, shuffle.Group: {input}, shuffle.Sort: {input}, shuffle.Join: {input, input},
	} {
		run(t, engine.Config{Op: op, Combiner: shuffle.Combiner{Sum: true}, Settings: shuffle.Settings{Memory: 512 << 10}}, inputs...)
	}
}
