package impls

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/shufflebench/shufflebench/impls/internal/jobtest"
	"github.com/shufflebench/shufflebench/internal/testgen"
	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/engine"
	"github.com/shufflebench/shufflebench/shuffle/memory"
)

// Pass -rapid.checks to look further than the usual run does.
func TestAnyMixAgreesWithAMap(t *testing.T) {
	dir := t.TempDir()
	testgen.Check(t, func(t *rapid.T) {
		impl, cfg := drawMix(t), drawConfig(t)
		cfg.Dir = dir
		inputs, byKey := drawInputs(t, &cfg)
		got, _, err := jobtest.Run(t.Context(), impl, cfg, inputs...)
		if left, _ := os.ReadDir(dir); len(left) > 0 {
			t.Fatalf("the job left %v", left)
		}
		if errors.Is(err, memory.ErrOutOfMemory) && !impl.Spills && cfg.Memory < roomyBudget {
			t.Skip("a finding")
		}
		if want := answer(cfg, inputs[0].Layout, byKey); err != nil || !jobtest.Same(got, want) {
			t.Fatalf("got %d records, not the %d that are right: %v", len(got), len(want), err)
		}
		if cfg.Op == shuffle.Sort && !jobtest.InKeyOrder(got) {
			t.Fatal("the keys are out of order")
		}
		if (cfg.Op == shuffle.Group || cfg.Op == shuffle.Cogroup) && keyChanges(got) != len(byKey) {
			t.Fatalf("%d keys came in %d groups", len(byKey), keyChanges(got))
		}
	})
}

const roomyBudget = 32 << 20

func oneOf[T any](t *rapid.T, label string, choices ...T) T {
	return rapid.SampledFrom(choices).Draw(t, label)
}

func drawMix(t *rapid.T) shuffle.Implementation {
	c := Builtin()
	if oneOf(t, "kind", "mix", "mix", "mix", "named") == "named" {
		return oneOf(t, "implementation", c.Implementations...)
	}
	return lookup(t, oneOf(t, "writer", c.Writers...).Name+"+"+oneOf(t, "fetcher", c.Fetchers...).Name+"+"+oneOf(t, "aggregator", c.Aggregators...).Name)
}

func drawConfig(t *rapid.T) engine.Config {
	cfg := engine.Config{
		Op:       oneOf(t, "op", shuffle.Combine, shuffle.Group, shuffle.Sort, shuffle.Join, shuffle.Cogroup, shuffle.Repartition),
		Settings: shuffle.Settings{Reducers: oneOf(t, "reducers", 3, 1, 2, 8, 19), Executors: oneOf(t, "executors", 2, 1, 3), Cores: rapid.IntRange(1, 4).Draw(t, "slots"), MemoryPolicy: oneOf(t, "policy", memory.Pooled, memory.Static), Codec: oneOf(t, "codec", shuffle.NoCompression, shuffle.LZ4, shuffle.Zstd), BufferSize: oneOf(t, "buffer size", 4<<10, 500, 64, shuffle.DefaultBufferSize), Overlap: rapid.Bool().Draw(t, "overlap")},
	}
	cfg.Memory = int64(max(cfg.Cores, cfg.Executors)) * oneOf[int64](t, "memory per slot", shuffle.MinSlotMemory, 1<<20, roomyBudget)
	return cfg
}

// values holds one key's values from each input.
type values [2][]string

func drawInputs(t *rapid.T, cfg *engine.Config) (inputs []shuffle.Input, byKey map[string]values) {
	random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
	keyWidth, keys := oneOf(t, "key width", 8, shuffle.Variable, 12), oneOf(t, "keys", 3000, 40, 1)
	byKey = map[string]values{}
	sides := 1
	if cfg.Op >= shuffle.Join {
		sides = 2
	}
	for side := range sides {
		layout := shuffle.Layout{Key: keyWidth, Value: oneOf(t, "value width", 8, shuffle.Variable, 90, 0)}
		n, maps := oneOf(t, "records", 6000, 300, 5, 0), oneOf(t, "maps", 2, 1, 7)
		if cfg.Op == shuffle.Join && side == 1 {
			n = min(n, 2*keys) // the output grows with the product
		}
		if cfg.Op == shuffle.Combine {
			cfg.Combine, cfg.Combiner = rapid.Bool().Draw(t, "map-side combine"), shuffle.Combiner{Bytes: greater}
			if layout.Value == 8 {
				cfg.Combiner = shuffle.Combiner{Sum: true}
			}
		}
		records := make([]jobtest.Record, n)
		for i := range records {
			r := jobtest.Record{Key: text(random.IntN(keys), keyWidth), Value: text(random.IntN(1e6), layout.Value)}
			if layout.Value == shuffle.Variable && i == n/2 && cfg.Op != shuffle.Join {
				r.Value = strings.Repeat("outsized", 15_000)
			}
			v := byKey[r.Key]
			v[side] = append(v[side], r.Value)
			records[i], byKey[r.Key] = r, v
		}
		inputs = append(inputs, jobtest.Input(layout, records, maps))
	}
	return inputs, byKey
}

// text spells a number in width bytes. At a Variable width, some texts are empty.
func text(n, width int) string {
	if width == shuffle.Variable {
		return strings.Repeat(fmt.Sprint(n), n%7)
	}
	return fmt.Sprintf("%0*d", width, n)[:width]
}

func greater(dst, a, b []byte) []byte { return append(dst, max(string(a), string(b))...) }

func answer(cfg engine.Config, left shuffle.Layout, byKey map[string]values) (want []jobtest.Record) {
	for key, v := range byKey {
		var out []string
		switch cfg.Op {
		case shuffle.Combine:
			out = []string{fold(v[0], cfg.Combiner.Sum)}
		case shuffle.Join:
			for _, a := range v[0] {
				for _, b := range v[1] {
					out = append(out, string(shuffle.AppendJoined(nil, left, []byte(a), []byte(b))))
				}
			}
		case shuffle.Cogroup:
			for side := range v {
				for _, value := range v[side] {
					out = append(out, string(rune(side))+value)
				}
			}
		default:
			out = v[0]
		}
		for _, value := range out {
			want = append(want, jobtest.Record{Key: key, Value: value})
		}
	}
	return want
}

func fold(values []string, sum bool) string {
	if !sum {
		return slices.Max(values)
	}
	var total uint64
	for _, value := range values {
		total += binary.LittleEndian.Uint64([]byte(value))
	}
	return jobtest.Word(total)
}

func keyChanges(records []jobtest.Record) (n int) {
	for i, r := range records {
		if i == 0 || r.Key != records[i-1].Key {
			n++
		}
	}
	return n
}
