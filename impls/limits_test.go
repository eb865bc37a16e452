package impls

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"flag"
	"os"
	"sync"
	"syscall"
	"testing"

	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/engine"
)

var (
	limitsDir    = flag.String("limits.dir", "", "the scratch folder of the TestLimit tests, which scripts/test-limits runs")
	limitsBudget = flag.Int64("limits.budget", 16<<20, "their memory budget in bytes")
)

func limited(t *testing.T, op shuffle.Op) engine.Config {
	if *limitsDir == "" {
		t.Skip("scripts/test-limits runs this")
	}
	return engine.Config{
		Op: op, Combiner: shuffle.Combiner{Sum: true}, Dir: *limitsDir,
		Settings: shuffle.Settings{Combine: op == shuffle.Combine, Reducers: 64, Executors: 2, Cores: 2, Memory: *limitsBudget, BufferSize: 16 << 10},
	}
}

// A madeSplit makes its records as they are read. Record i has the value i.
type madeSplit struct {
	layout         shuffle.Layout
	from, to, keys uint64
}

func (s madeSplit) key(i uint64) uint64 { return i % s.keys * 0x9e3779b97f4a7c15 }

func (s madeSplit) Read(_ context.Context, emit func(shuffle.Batch) error) error {
	width := s.layout.Width()
	buf := make([]byte, 128<<10)
	for i := s.from; i < s.to; {
		n := 0
		for ; i < s.to && (n+1)*width <= len(buf); i, n = i+1, n+1 {
			binary.LittleEndian.PutUint64(buf[n*width:], s.key(i))
			binary.LittleEndian.PutUint64(buf[n*width+8:], i)
		}
		if err := emit(shuffle.Batch{Layout: s.layout, Data: buf[:n*width], Len: n}); err != nil {
			return err
		}
	}
	return nil
}

// made divides records among maps.
func made(valueSize int, maps, records, keys uint64) (in shuffle.Input) {
	in.Layout, in.Bytes = shuffle.Layout{Key: 8, Value: valueSize}, int64(records)*int64(8+valueSize)
	for m := range maps {
		in.Splits = append(in.Splits, madeSplit{in.Layout, m * records / maps, (m + 1) * records / maps, keys})
	}
	return in
}

// A weighing is what is known of records. Summing a key's values keeps its weight.
type weighing struct{ rows, weight uint64 }

func (w *weighing) add(key, value uint64) { w.rows, w.weight = w.rows+1, w.weight+(key|1)*(value) }

// A scale weighs the output of a job.
type scale struct {
	sorted bool
	mu     sync.Mutex
	total  weighing
}

func (s *scale) Open(shuffle.ReduceTask) (engine.Attempt, error) { return &pan{scale: s}, nil }

type pan struct {
	*scale
	weighing
	last [8]byte
}

func (p *pan) Write(_ int, b shuffle.Batch) error {
	for key, value := range b.All() {
		if p.sorted && bytes.Compare(key, p.last[:]) < 0 {
			return errors.New("keys are out of order")
		}
		p.last = [8]byte(key)
		p.add(binary.LittleEndian.Uint64(key), binary.LittleEndian.Uint64(value))
	}
	return nil
}

func (p *pan) Commit() ([]byte, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.total.rows, p.total.weight = p.total.rows+p.rows, p.total.weight+p.weight
	return nil, nil
}

func (p *pan) Abort() {}

// weigh runs a job on made splits, and holds one that finishes to their weight.
func weigh(t *testing.T, impl shuffle.Implementation, cfg engine.Config, in shuffle.Input) (engine.Metrics, error) {
	out := &scale{sorted: cfg.Op == shuffle.Sort}
	cfg.Overlap = impl.Overlaps
	result, err := engine.Run(t.Context(), impl, cfg, []shuffle.Input{in}, out)
	if left, _ := os.ReadDir(cfg.Dir); len(left) > 0 {
		t.Errorf("%s left %s", impl.Name, left[0].Name())
	}
	if err != nil {
		return engine.Metrics{}, err
	}
	var want weighing
	for _, split := range in.Splits {
		s := split.(madeSplit)
		for i := s.from; i < s.to; i++ {
			want.add(s.key(i), i)
		}
		if cfg.Op == shuffle.Combine {
			want.rows = s.keys
		}
	}
	if out.total != want {
		t.Errorf("%s: the output is %+v, not %+v", impl.Name, out.total, want)
	}
	return result.Metrics, nil
}

// spillersFinish also holds them to their budget, and to needing no retry.
func spillersFinish(t *testing.T, cfg engine.Config, in shuffle.Input, check func(engine.Metrics) bool) {
	for _, impl := range Builtin().Implementations {
		if !impl.Spills || impl.Name == "extsort" {
			continue
		}
		m, err := weigh(t, impl, cfg, in)
		t.Logf("%s, %v of %d MiB: %d blocks, %d MiB fetched, %d spills, peak %d KiB of %d",
			impl.Name, cfg.Op, in.Bytes>>20, m.Segments, m.RemoteBytes>>20, m.Spills, m.PeakBytes>>10, cfg.Memory>>10)
		if err != nil || m.Retries > 0 || m.PeakBytes.Load() > cfg.Memory*5/4 || !check(m) {
			t.Errorf("%s: error %v, after %d retries", impl.Name, err, m.Retries)
		}
	}
}

func spilled(m engine.Metrics) bool { return m.Spills > 0 }

// Each input is larger than the cap that the script sets.
func TestLimitMemoryAndDescriptors(t *testing.T) {
	size := uint64(*limitsBudget) * 8
	spillersFinish(t, limited(t, shuffle.Sort), made(92, 8, 2*size/100, 1<<40), spilled)
	spillersFinish(t, limited(t, shuffle.Combine), made(8, 8, size/16, size/16*3/4), spilled)
}

func TestLimitHotKey(t *testing.T) {
	spillersFinish(t, limited(t, shuffle.Group), made(1016, 8, uint64(*limitsBudget)*50/1024, 1), spilled)
}

// The second map, on the second executor, has all records. The first reduces them.
func TestLimitHugeBlock(t *testing.T) {
	const records = 1<<20 + 1<<14
	cfg, in := limited(t, shuffle.Repartition), made(4088, 1, records, 1)
	cfg.Reducers, cfg.Memory = 1, 256<<20
	in.Splits = append([]shuffle.Split{madeSplit{layout: in.Layout, keys: 1}}, in.Splits...)
	spillersFinish(t, cfg, in, func(m engine.Metrics) bool { return m.Segments == 1 && m.RemoteBytes > 4<<30 })
}

// The script mounts a disk that is much smaller than the input.
func TestLimitFullDisk(t *testing.T) {
	for _, impl := range Builtin().Implementations {
		_, err := weigh(t, impl, limited(t, shuffle.Group), made(92, 64, uint64(*limitsBudget)*4/100, 1<<40))
		if t.Logf("%s: %v", impl.Name, err); !errors.Is(err, syscall.ENOSPC) {
			t.Errorf("%s did not report the full disk", impl.Name)
		}
	}
}
