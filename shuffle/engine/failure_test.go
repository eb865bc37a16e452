package engine_test

import (
	"context"
	"errors"
	"net"
	"os"
	"runtime"
	"sync/atomic"
	"testing"

	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/engine"
	"github.com/shufflebench/shufflebench/shuffle/memory"
)

func TestImpossibleJobsAreRefused(t *testing.T) {
	text := shuffle.Input{Layout: shuffle.Layout{Key: 8, Value: shuffle.Variable}}
	sum := shuffle.Combiner{Sum: true}
	for want, change := range map[string]func(*engine.Config, *[]shuffle.Input){
		"reducers must be from 1":  func(c *engine.Config, _ *[]shuffle.Input) { c.Reducers = shuffle.MaxReducers + 1 },
		"executors must be from 1": func(c *engine.Config, _ *[]shuffle.Input) { c.Executors = 0 },
		"cores must be from 1":     func(c *engine.Config, _ *[]shuffle.Input) { c.Cores = -1 },
		"at least 768 KiB":         func(c *engine.Config, _ *[]shuffle.Input) { c.Executors, c.Memory = 3, 768<<10-1 },
		"buffer size":              func(c *engine.Config, _ *[]shuffle.Input) { c.BufferSize = 1 },
		`policy "fair"`:            func(c *engine.Config, _ *[]shuffle.Input) { c.MemoryPolicy = "fair" },
		`compression "zip"`:        func(c *engine.Config, _ *[]shuffle.Input) { c.Codec = "zip" },
		"combine needs a combiner": func(c *engine.Config, _ *[]shuffle.Input) { c.Op = shuffle.Combine },
		"map-side combine needs":   func(c *engine.Config, _ *[]shuffle.Input) { c.Combine = true },
		"keeps every record":       func(c *engine.Config, _ *[]shuffle.Input) { c.Combine, c.Combiner = true, sum },
		"join takes two":           func(c *engine.Config, _ *[]shuffle.Input) { c.Op = shuffle.Join },
		"takes one input, not 0":   func(_ *engine.Config, in *[]shuffle.Input) { *in = nil },
		"input 0: a record":        func(_ *engine.Config, in *[]shuffle.Input) { (*in)[0].Layout = shuffle.Layout{} },
		"values of 8 bytes":        func(c *engine.Config, in *[]shuffle.Input) { c.Op, c.Combiner, (*in)[0] = shuffle.Combine, sum, text },
	} {
		cfg, inputs := config(1, 1, 1), []shuffle.Input{input(1)}
		change(&cfg, &inputs)
		_, err := stub{}.run(t.Context(), cfg, inputs...)
		wantError(t, err, want)
	}
}

func mapping(f func(context.Context, shuffle.Split) shuffle.Index) stub {
	return stub{onMap: func(ctx context.Context, _ *shuffle.Env, _ shuffle.MapTask, split shuffle.Split) (shuffle.Index, error) {
		return f(ctx, split), nil
	}}
}

func reducing(f func(shuffle.Sink) []int64) stub {
	return stub{reduce: func(_ context.Context, _ shuffle.ReduceTask, _ *memory.Grant, out shuffle.Sink) ([]int64, error) {
		return f(out), nil
	}}
}

// The stubs drop the errors that they are given, and the job must fail all the same.
func TestEveryFailureIsReportedAndCleanedUp(t *testing.T) {
	reading := mapping(func(ctx context.Context, split shuffle.Split) shuffle.Index {
		_ = split.Read(ctx, func(shuffle.Batch) error { return nil })
		return nil
	})
	for _, test := range []struct {
		want  string
		stub  stub
		batch shuffle.Batch
	}{
		{"has the layout {Key:4 Value:12}", reading, shuffle.Batch{Layout: shuffle.Layout{Key: 4, Value: 12}, Data: make([]byte, 16), Len: 1}},
		{"20 bytes cannot hold 1 records", reading, shuffle.Batch{Layout: pairs, Data: make([]byte, 20), Len: 1}},
		{want: "panic at failure_test.go", stub: mapping(func(context.Context, shuffle.Split) shuffle.Index { panic("map") })},
		{want: "ended its goroutine", stub: mapping(func(context.Context, shuffle.Split) shuffle.Index { runtime.Goexit(); return nil })},
		{want: "lists block 2", stub: mapping(func(context.Context, shuffle.Split) shuffle.Index { return index(0, 0, 1) })},
		{want: "partitions 0 to 2", stub: stub{plan: []shuffle.ReduceTask{{Last: 2}}}},
		{want: "records of partition 5", stub: reducing(func(out shuffle.Sink) []int64 { _ = out.Write(5, onePair()); return nil })},
		{want: "records of 2 partitions", stub: reducing(func(shuffle.Sink) []int64 { return []int64{1, 1} })},
		{want: "divide by zero", stub: reducing(func(out shuffle.Sink) []int64 { return []int64{1 / int64(len(index()))} })},
		{want: "at close", stub: stub{close: func(*shuffle.Env) error { panic("at close") }}},
	} {
		cfg := config(2, 2, 2)
		cfg.Dir = t.TempDir()
		test.stub.start = func(env *shuffle.Env, _ *shuffle.Job) error {
			_, err := env.Scratch.Create("data")
			return err
		}
		_, err := test.stub.run(t.Context(), cfg, input(2, test.batch))
		wantError(t, err, test.want)
		if left, err := os.ReadDir(cfg.Dir); err != nil || len(left) > 0 {
			t.Errorf("%s: left %v, %v", test.want, left, err)
		}
	}
}

func TestExecutorsThatStartedAreClosed(t *testing.T) {
	var closed atomic.Int32
	s := stub{
		start: func(env *shuffle.Env, _ *shuffle.Job) error {
			if env.ID == 1 {
				return os.ErrInvalid
			}
			return nil
		},
		close: func(*shuffle.Env) error { closed.Add(1); return os.ErrClosed },
	}
	if _, err := s.run(t.Context(), config(1, 3, 3), input(1)); !errors.Is(err, os.ErrInvalid) || closed.Load() != 2 {
		t.Errorf("closed %d executors: %v", closed.Load(), err)
	}
	cfg := config(1, 2, 2)
	cfg.Listen = func() (net.Listener, error) { return nil, os.ErrPermission }
	if _, err := s.run(t.Context(), cfg, input(1)); !errors.Is(err, os.ErrPermission) {
		t.Errorf("without a listener: %v", err)
	}
}

func TestTheRealErrorWinsOverThoseThatItCauses(t *testing.T) {
	released, stopped := make(chan struct{}), make(chan context.Context, 1)
	var aborts atomic.Int32
	_, err := stub{
		reduce: func(ctx context.Context, task shuffle.ReduceTask, _ *memory.Grant, _ shuffle.Sink) ([]int64, error) {
			switch task.Index {
			case 0:
				stopped <- ctx
				return nil, memory.ErrOutOfMemory
			case 1:
				<-released
				return nil, context.Canceled
			}
			return nil, nil
		},
		// The task that failed lets the other go, and reports only after it.
		abort: func() {
			if aborts.Add(1) == 1 {
				close(released)
				<-(<-stopped).Done()
			}
		},
	}.run(t.Context(), config(2, 1, 2), input(0))
	if !errors.Is(err, memory.ErrOutOfMemory) || aborts.Load() != 2 {
		t.Errorf("%d aborts: %v", aborts.Load(), err)
	}
}

func TestCancellationMatchesTheContextAndItsCause(t *testing.T) {
	ctx, cancel := context.WithCancelCause(t.Context())
	var maps int
	_, err := stub{onMap: func(context.Context, *shuffle.Env, shuffle.MapTask, shuffle.Split) (shuffle.Index, error) {
		maps++
		cancel(os.ErrInvalid)
		return nil, net.ErrClosed
	}}.run(ctx, config(1, 1, 1), input(5))
	if !errors.Is(err, context.Canceled) || !errors.Is(err, os.ErrInvalid) || maps != 1 {
		t.Errorf("after %d maps: %v", maps, err)
	}
}

func TestAWorkerRefusesAnotherJob(t *testing.T) {
	impl := shuffle.Implementation{Start: func(context.Context, *shuffle.Env, *shuffle.Job) (shuffle.Executor, error) {
		return stubExecutor{}, nil
	}}
	worker := engine.NewWorker(impl, config(1, 1, 1), []shuffle.Input{input(2)}, stub{})
	_, err := engine.Drive(t.Context(), impl, config(1, 1, 1), []shuffle.Input{input(3)}, []engine.Worker{worker})
	wantError(t, err, "this worker was made for")
}
