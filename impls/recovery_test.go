package impls

import (
	"context"
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/shufflebench/shufflebench/impls/aggregator"
	"github.com/shufflebench/shufflebench/impls/fetcher/netty"
	"github.com/shufflebench/shufflebench/impls/writer"
	"github.com/shufflebench/shufflebench/internal/intercept"
	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/block"
	"github.com/shufflebench/shufflebench/shuffle/engine"
	"github.com/shufflebench/shufflebench/shuffle/memory"
	"github.com/shufflebench/shufflebench/shuffle/part"
	"github.com/shufflebench/shufflebench/shuffle/shuffletest"
	"github.com/shufflebench/shufflebench/shuffle/vfs"
)

func oneReducer(op shuffle.Op) engine.Config {
	return engine.Config{Op: op, Settings: shuffle.Settings{Reducers: 1, Executors: 2, Cores: 2, Memory: 2 * shuffle.MinSlotMemory}}
}

// failingReducer is sort, with reduce attempts that first call fail.
type failingReducer struct {
	shuffle.Executor
	fail func(attempt int) error
}

func (e failingReducer) Reduce(ctx context.Context, task shuffle.ReduceTask, mem *memory.Grant, out shuffle.Sink) ([]int64, error) {
	if err := e.fail(task.Attempt); err != nil {
		return nil, err
	}
	return e.Executor.Reduce(ctx, task, mem, out)
}

func failing(fail func(attempt int) error) shuffle.Implementation {
	impl := Compose("sort", "", writer.Sort, netty.Design, aggregator.External)
	start := impl.Start
	impl.Start = func(ctx context.Context, env *shuffle.Env, job *shuffle.Job) (shuffle.Executor, error) {
		e, err := start(ctx, env, job)
		return failingReducer{e, fail}, err
	}
	return impl
}

type splitFunc func(emit func(shuffle.Batch) error) error

func (f splitFunc) Read(_ context.Context, emit func(shuffle.Batch) error) error { return f(emit) }

// A relay is an output that passes batches straight on, one at a time.
type relay struct {
	mu   sync.Mutex
	emit func(shuffle.Batch) error
}

func (r *relay) Open(shuffle.ReduceTask) (engine.Attempt, error) { return r, nil }
func (r *relay) Commit() ([]byte, error)                         { return nil, nil }
func (r *relay) Abort()                                          {}

func (r *relay) Write(_ int, b shuffle.Batch) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.emit(b)
}

func TestWhatIsTriedAgain(t *testing.T) {
	flaky := errors.New("flaky")
	lost, unreachable := &shuffle.FetchError{Err: block.ErrMissing}, &shuffle.FetchError{Err: syscall.ECONNRESET}
	for _, test := range []struct {
		name                  string
		split, reducer, sink  error
		ordered, once, panics bool
		maps, reduces         int64
	}{
		{name: "any failure", reducer: flaky, maps: 1, reduces: 4},
		{name: "a lost output", reducer: lost, maps: 4, reduces: 4},
		{name: "an unreachable output", reducer: unreachable, maps: 4, reduces: 7},
		{name: "out of memory", reducer: memory.ErrOutOfMemory, maps: 1, reduces: 1},
		{name: "a full disk", reducer: syscall.ENOSPC, maps: 1, reduces: 1},
		{name: "a cancellation", reducer: context.Canceled, maps: 1, reduces: 1},
		{name: "a panic", reducer: flaky, panics: true, maps: 1, reduces: 1},
		{name: "bad input", split: flaky, maps: 1},
		{name: "the output's error", sink: flaky, maps: 1, reduces: 1},
		{name: "ordered output", reducer: flaky, ordered: true, maps: 1, reduces: 1},
		{name: "one attempt", reducer: lost, once: true, maps: 1, reduces: 1},
	} {
		var maps, reduces atomic.Int64
		impl := failing(func(int) error {
			if reduces.Add(1); test.panics {
				panic(test.reducer)
			}
			return test.reducer
		})
		in, cfg := made(8, 1, 10, 10), oneReducer(shuffle.Group)
		split := in.Splits[0]
		in.Splits[0] = splitFunc(func(emit func(shuffle.Batch) error) error {
			maps.Add(1)
			return errors.Join(split.Read(t.Context(), emit), test.split)
		})
		if cfg.Ordered = test.ordered; test.once {
			cfg.Attempts = 1
		}
		_, err := engine.Run(t.Context(), impl, cfg, []shuffle.Input{in}, &relay{emit: func(shuffle.Batch) error { return test.sink }})
		named := errors.Is(err, test.split) || errors.Is(err, test.reducer) || errors.Is(err, test.sink)
		if err == nil || !named || maps.Load() != test.maps || reduces.Load() != test.reduces {
			t.Errorf("%s: %d maps and %d reducers ran, and then: %v", test.name, maps.Load(), reduces.Load(), err)
		}
	}
}

func TestASplitThatChangesIsRefused(t *testing.T) {
	in, records := made(8, 1, 10, 10), uint64(11)
	in.Splits[0] = splitFunc(func(emit func(shuffle.Batch) error) error {
		records--
		return madeSplit{in.Layout, 0, records, 10}.Read(t.Context(), emit)
	})
	impl := failing(func(attempt int) error { return []error{&shuffle.FetchError{Err: block.ErrCorrupt}, nil}[attempt] })
	_, err := engine.Run(t.Context(), impl, oneReducer(shuffle.Group), []shuffle.Input{in}, new(scale))
	if err == nil || !strings.Contains(err.Error(), "gave 9 records where it first gave 10") {
		t.Errorf("got %v", err)
	}
}

// malformedWriter seals, with a right checksum, a record that claims more bytes than it has.
type malformedWriter struct{ block.Frame }

func (w malformedWriter) Write(context.Context, shuffle.MapTask, *memory.Grant, shuffle.Split) (part.Written, error) {
	var index shuffle.IndexBuilder
	index.Add(0, int64(len(w.Frame)))
	return part.Written{Output: w, Blocks: index.Index()}, nil
}

func (w malformedWriter) Extents(dst []block.Extent, _ int) ([]block.Extent, error) {
	return append(dst, block.InMemory(w.Frame)), nil
}

func (malformedWriter) Close() error { return nil }

func TestMalformedRecordsFromAPeerAreCorrupt(t *testing.T) {
	design := part.WriterDesign{Start: func(_ context.Context, host part.Host) (part.Writer, error) {
		record := []string{"\x01\x01kv", "\x01\x7fkv"}[host.ID]
		return malformedWriter{block.NewEncoder("").Seal(append(make([]byte, block.HeaderSize), record...), 1)}, nil
	}}
	in := shuffle.Input{Layout: shuffle.Layout{Key: shuffle.Variable, Value: shuffle.Variable}, Splits: make([]shuffle.Split, 2)}
	impl := Compose("malformed", "", design, netty.Design, aggregator.External)
	_, err := engine.Run(t.Context(), impl, oneReducer(shuffle.Repartition), []shuffle.Input{in}, &relay{emit: func(shuffle.Batch) error { return nil }})
	if fetch, ok := errors.AsType[*shuffle.FetchError](err); !ok || fetch.Map != 1 || !errors.Is(err, block.ErrCorrupt) {
		t.Errorf("got %v", err)
	}
}

func TestOneShuffleFeedsTheNextInTheLeastMemory(t *testing.T) {
	for _, impl := range Builtin().Implementations {
		if !impl.Spills {
			continue
		}
		cfg, first := oneReducer(shuffle.Group), made(500, 2, 2000, 500)
		cfg.Reducers, cfg.BufferSize = 2, 8<<10
		second := shuffle.Input{Layout: first.Layout, Splits: []shuffle.Split{splitFunc(func(emit func(shuffle.Batch) error) error {
			_, err := engine.Run(t.Context(), impl, cfg, []shuffle.Input{first}, &relay{emit: emit})
			return err
		})}}
		if _, err := shuffletest.CheckCase(t.Context(), impl, shuffletest.Case{Config: cfg, Inputs: []shuffle.Input{second}}); err != nil {
			t.Errorf("%s: %v", impl.Name, err)
		}
	}
}

// The package's TestMain looks for goroutines that are left.
func TestCancelDuringAReadAThousandTimes(t *testing.T) {
	all, in, cfg := Builtin().Implementations, made(8, 2, 20, 20), oneReducer(shuffle.Group)
	cfg.Dir, cfg.BufferSize = t.TempDir(), 512
	for i := range 1000 {
		ctx, cancel := context.WithCancel(t.Context())
		cfg.FS = intercept.Files{FS: vfs.OS{}, Hook: func(op intercept.FileOp, _ string) error {
			if op == intercept.OpRead {
				cancel()
			}
			return nil
		}}
		// A design that keeps its blocks in memory reads no file.
		out := &relay{emit: func(shuffle.Batch) error { cancel(); return ctx.Err() }}
		if _, err := engine.Run(ctx, all[i%len(all)], cfg, []shuffle.Input{in}, out); !errors.Is(err, context.Canceled) {
			t.Fatalf("%s: got %v", all[i%len(all)].Name, err)
		}
	}
}
