package engine_test

import (
	"context"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/engine"
	"github.com/shufflebench/shufflebench/shuffle/memory"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var pairs = shuffle.Layout{Key: 8, Value: 8}

func onePair() shuffle.Batch { return shuffle.Batch{Layout: pairs, Data: make([]byte, 16), Len: 1} }

// A stub is an implementation that moves no records, and does only what a test
// gives it to do.
type stub struct {
	start  func(*shuffle.Env, *shuffle.Job) error
	onMap  func(context.Context, *shuffle.Env, shuffle.MapTask, shuffle.Split) (shuffle.Index, error)
	plan   []shuffle.ReduceTask
	reduce func(context.Context, shuffle.ReduceTask, *memory.Grant, shuffle.Sink) ([]int64, error)
	close  func(*shuffle.Env) error
	// abort is called for the output's Abort.
	abort func()
}

type stubExecutor struct {
	stub
	env *shuffle.Env
}

func (e stubExecutor) Map(ctx context.Context, task shuffle.MapTask, _ *memory.Grant, split shuffle.Split) (status shuffle.MapStatus, err error) {
	if e.onMap != nil {
		status.Blocks, err = e.onMap(ctx, e.env, task, split)
	}
	return status, err
}

func (e stubExecutor) Reduce(ctx context.Context, task shuffle.ReduceTask, mem *memory.Grant, out shuffle.Sink) ([]int64, error) {
	if e.reduce == nil {
		return nil, nil
	}
	return e.reduce(ctx, task, mem, out)
}

func (e stubExecutor) Close() error {
	if e.close == nil {
		return nil
	}
	return e.close(e.env)
}

func (s stub) Open(task shuffle.ReduceTask) (engine.Attempt, error) {
	return attempt{task.Index, s.abort}, nil
}

// An attempt's summary is its task's index.
type attempt struct {
	index int
	abort func()
}

func (attempt) Write(int, shuffle.Batch) error { return nil }
func (a attempt) Commit() ([]byte, error)      { return []byte{byte(a.index)}, nil }

func (a attempt) Abort() {
	if a.abort != nil {
		a.abort()
	}
}

func (s stub) run(ctx context.Context, cfg engine.Config, inputs ...shuffle.Input) (engine.Result, error) {
	impl := shuffle.Implementation{Start: func(_ context.Context, env *shuffle.Env, job *shuffle.Job) (shuffle.Executor, error) {
		if s.start != nil {
			if err := s.start(env, job); err != nil {
				return nil, err
			}
		}
		return stubExecutor{s, env}, nil
	}}
	if s.plan != nil {
		impl.Plan = func(*shuffle.Job, []shuffle.MapStatus) []shuffle.ReduceTask { return s.plan }
	}
	return engine.Run(ctx, impl, cfg, inputs, s)
}

func config(reducers, executors, slots int) engine.Config {
	return engine.Config{Settings: shuffle.Settings{Reducers: reducers, Executors: executors, Cores: slots, Memory: 60 << 20}}
}

func input(maps int, batches ...shuffle.Batch) shuffle.Input {
	in := shuffle.Input{Layout: pairs}
	for range maps {
		in.Splits = append(in.Splits, shuffle.Batches(batches))
	}
	return in
}

func index(sizes ...int64) shuffle.Index {
	var b shuffle.IndexBuilder
	for number, size := range sizes {
		b.Add(number, size)
	}
	return b.Index()
}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) || strings.Contains(err.Error(), "\n") {
		t.Errorf("got %v, want one line with %q", err, text)
	}
}
