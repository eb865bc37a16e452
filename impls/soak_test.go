package impls

import (
	"context"
	"encoding/binary"
	"errors"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"go.uber.org/goleak"
	"golang.org/x/sync/errgroup"

	"github.com/shufflebench/shufflebench/internal/intercept"
	"github.com/shufflebench/shufflebench/internal/testseed"
	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/block"
	"github.com/shufflebench/shufflebench/shuffle/engine"
	"github.com/shufflebench/shufflebench/shuffle/faults"
	"github.com/shufflebench/shufflebench/shuffle/memory"
	"github.com/shufflebench/shufflebench/shuffle/shuffletest"
	"github.com/shufflebench/shufflebench/shuffle/vfs"
)

var (
	soakRuns = flag.Int("soak", 200, "how many seeded runs TestSoak makes")
	soakFrom = flag.Int("soak.from", 0, "the number of its first run")
)

// TestSoak holds every run to the right answer or a named cause, and to leaving
// no goroutine, descriptor, file or memory.
func TestSoak(t *testing.T) {
	warm, _ := os.Open(os.DevNull) // the runtime opens its poller's descriptors once
	_ = warm.Close()
	s := &soak{seed: testseed.Get(t), dir: t.TempDir(), outcomes: map[string]int{}, injected: map[string]int64{}}
	before := descriptors(t)
	var runs errgroup.Group
	runs.SetLimit(4) // a stalled run uses no CPU
	for number := *soakFrom; number < *soakFrom+*soakRuns && !t.Failed(); number++ {
		runs.Go(func() error {
			if err := s.run(t.Context(), number); err != nil {
				t.Errorf("-soak 1 -soak.from %d: %v", number, err)
			}
			return nil
		})
	}
	_ = runs.Wait()
	goleak.VerifyNone(t)
	if after := descriptors(t); after > before {
		t.Errorf("%d descriptors are open, and %d were before", after, before)
	}
	t.Logf("%d runs: %v; faults injected: %v; retries: %d", *soakRuns, s.outcomes, s.injected, s.retries)
	if *soakRuns >= 100 && s.outcomes[recovered] < *soakRuns/4 {
		t.Errorf("too few runs recovered from a fault to show anything")
	}
}

func descriptors(t *testing.T) int {
	open, err := os.ReadDir("/dev/fd")
	if err != nil {
		t.Fatal(err)
	}
	return len(open)
}

const recovered = "recovered"

type soak struct {
	seed uint64
	dir  string

	mu       sync.Mutex
	outcomes map[string]int
	injected map[string]int64
	retries  int64
}

func (s *soak) run(ctx context.Context, number int) error {
	r := rand.New(rand.NewPCG(uint64(number), s.seed))
	all := Builtin().Implementations
	impl, c := all[number%len(all)], drawCase(r)
	spec, err := faults.Parse(drawFaults(r))
	if err != nil {
		return err
	}
	c.Config.Dir = s.dir
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	// Some runs also meet a full disk or a cancellation, at one of their file operations.
	var operations atomic.Int64
	var interrupted atomic.Bool
	if ending, at := r.IntN(16), r.Int64N(60); ending < 2 {
		c.Config.FS = intercept.Files{FS: vfs.OS{}, Hook: func(op intercept.FileOp, _ string) error {
			switch {
			case operations.Add(1) <= at:
			case ending == 0 && op == intercept.OpRead:
				interrupted.Store(true)
				cancel()
			case ending == 1 && op == intercept.OpWrite:
				interrupted.Store(true)
				return syscall.ENOSPC
			}
			return nil
		}}
	}
	pools, start := make([]*memory.Pool, c.Config.Executors), impl.Start
	impl.Start = func(ctx context.Context, env *shuffle.Env, job *shuffle.Job) (shuffle.Executor, error) {
		pools[env.ID] = env.Memory
		return start(ctx, env, job)
	}
	var tally *faults.Tally
	impl, c.Config, tally = spec.Inject(impl, c.Config)

	metrics, err := shuffletest.CheckCase(ctx, impl, c)
	outcome := outcomeOf(err, impl, tally.Total() > 0 || interrupted.Load())
	if outcome == "" {
		return fmt.Errorf("%s with %v: %w", impl.Name, spec, err)
	}
	if at := slices.IndexFunc(pools, func(p *memory.Pool) bool { return p != nil && p.Used() != 0 }); at >= 0 {
		return fmt.Errorf("%s with %v, %v: executor %d still holds %d bytes", impl.Name, spec, c, at, pools[at].Used())
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.outcomes[outcome]++
	s.retries += metrics.Retries
	for kind, n := range tally.ByKind() {
		s.injected[kind] += n
	}
	return nil
}

// outcomeOf is empty for one that is not allowed.
func outcomeOf(err error, impl shuffle.Implementation, injected bool) string {
	_, fetching := errors.AsType[*shuffle.FetchError](err)
	switch {
	case err == nil && injected:
		return recovered
	case err == nil:
		return "untouched"
	case errors.Is(err, memory.ErrOutOfMemory) && !impl.Spills:
		return "out of memory"
	case errors.Is(err, os.ErrDeadlineExceeded): // which a busy machine can also cause
		return "quiet peer"
	case !injected:
		return ""
	}
	for _, cause := range []error{faults.ErrInjected, block.ErrCorrupt, block.ErrMissing, syscall.ENOSPC, context.Canceled} {
		if errors.Is(err, cause) {
			return cause.Error()
		}
	}
	if fetching && !errors.Is(err, io.EOF) {
		return "failed fetch"
	}
	return ""
}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func drawFaults(r *rand.Rand) string {
	spec := fmt.Sprintf("seed=%d,timeout=30ms", r.Uint64())
	kinds, usual := [...]string{"reset", "stall", "corrupt", "fail", "rot", "io"}, [...]float64{12, 6, 10, 15, 3, 2}
	var percent [len(kinds)]float64
	for range 1 + r.IntN(4) {
		kind := r.IntN(len(kinds))
		percent[kind] = usual[kind] * pick(r, 0.5, 1, 2)
	}
	for kind, name := range kinds {
		spec += fmt.Sprintf(",%s=%v%%", name, percent[kind])
	}
	return spec
}

// drawCase makes one job in six larger than its budget.
func drawCase(r *rand.Rand) shuffletest.Case {
	cfg := engine.Config{
		Op:       shuffle.Op(r.IntN(int(shuffle.Cogroup) + 1)),
		Settings: shuffle.Settings{Reducers: 1 + r.IntN(6), Executors: pick(r, 1, 2, 2, 2, 3), Cores: 1 + r.IntN(4), MemoryPolicy: pick(r, memory.Pooled, memory.Static), Codec: pick(r, "", "", shuffle.LZ4, shuffle.Zstd), BufferSize: pick(r, 512, 4<<10), Overlap: r.IntN(2) == 0},
	}
	cfg.Ordered = cfg.Op == shuffle.Sort && r.IntN(8) == 0
	records, valueSize, slotMemory := r.IntN(600), pick(r, 8, 30), int64(1<<20)
	if r.IntN(6) == 0 {
		records, valueSize, slotMemory = 300+r.IntN(300), 1500, shuffle.MinSlotMemory
		cfg.Cores, cfg.BufferSize = min(cfg.Cores, 2), 16<<10
	}
	cfg.Memory = int64(max(cfg.Cores, cfg.Executors)) * slotMemory
	layout := shuffle.Layout{Key: pick(r, 8, shuffle.Variable), Value: pick(r, valueSize, shuffle.Variable)}
	if cfg.Op == shuffle.Combine {
		if cfg.Combine = r.IntN(2) == 0; layout.Value == 8 {
			cfg.Combiner.Sum = true
		} else {
			cfg.Combiner.Bytes = func(dst, a, b []byte) []byte {
				return append(binary.LittleEndian.AppendUint64(dst, binary.LittleEndian.Uint64(a)+binary.LittleEndian.Uint64(b)), a[8:]...)
			}
		}
	}
	distinct, hotTenths := 1+records/pick(r, 1, 3), pick(r, 0, 0, 7)
	input := func(maps, n, hotTenths int) shuffle.Input {
		return shuffletest.NewInput(layout, maps, n, func(int) (key, value []byte) {
			id := r.IntN(distinct)
			if r.IntN(10) < hotTenths {
				id = 0
			}
			key = binary.LittleEndian.AppendUint64(nil, uint64(id))
			if layout.Key == shuffle.Variable {
				key = strconv.AppendInt([]byte("one prefix "), int64(id), 10)
			}
			value = make([]byte, valueSize)
			binary.LittleEndian.PutUint64(value, r.Uint64())
			return key, value
		})
	}
	inputs := []shuffle.Input{input(1+r.IntN(7), records, hotTenths)}
	if cfg.Op >= shuffle.Join {
		inputs = append(inputs, input(1+r.IntN(2), records/4, 0))
	}
	return shuffletest.Case{Config: cfg, Inputs: inputs}
}
