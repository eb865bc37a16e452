// Package intercept gets between the engine and an implementation, so that fault
// injection and the conformance suite can watch a job or make it fail.
//
// [Hooks] wrap an implementation's tasks, a [Proxy] its connections, and [Files]
// its file system.
package intercept

import (
	"context"

	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/memory"
)

// Hooks run around each attempt at a task, from several goroutines. Any may be nil.
type Hooks struct {
	// Map and Reduce call run to do the attempt, with its own split or sink or with
	// another. The error that they return is the attempt's.
	Map    func(task shuffle.MapTask, split shuffle.Split, run func(shuffle.Split) error) error
	Reduce func(task shuffle.ReduceTask, out shuffle.Sink, run func(shuffle.Sink) error) error
	// Mapped sees each status that the implementation itself returns.
	Mapped func(shuffle.MapStatus)
}

// Wrap returns an implementation whose executors run under the hooks.
func (h Hooks) Wrap(impl shuffle.Implementation) shuffle.Implementation {
	if start := impl.Start; start != nil {
		impl.Start = func(ctx context.Context, env *shuffle.Env, job *shuffle.Job) (shuffle.Executor, error) {
			inner, err := start(ctx, env, job)
			return executor{inner, h}, err
		}
	}
	return impl
}

type executor struct {
	shuffle.Executor
	hooks Hooks
}

func (e executor) Map(ctx context.Context, task shuffle.MapTask, mem *memory.Grant, split shuffle.Split) (status shuffle.MapStatus, err error) {
	run := func(split shuffle.Split) (err error) {
		if status, err = e.Executor.Map(ctx, task, mem, split); err == nil && e.hooks.Mapped != nil {
			e.hooks.Mapped(status)
		}
		return err
	}
	if e.hooks.Map == nil {
		err = run(split)
	} else {
		err = e.hooks.Map(task, split, run)
	}
	return status, err
}

func (e executor) Reduce(ctx context.Context, task shuffle.ReduceTask, mem *memory.Grant, out shuffle.Sink) (received []int64, err error) {
	if e.hooks.Reduce == nil {
		return e.Executor.Reduce(ctx, task, mem, out)
	}
	err = e.hooks.Reduce(task, out, func(out shuffle.Sink) (err error) {
		received, err = e.Executor.Reduce(ctx, task, mem, out)
		return err
	})
	return received, err
}

// A SplitFunc is a [shuffle.Split] made of its Read method.
type SplitFunc func(ctx context.Context, emit func(shuffle.Batch) error) error

// Read calls f.
func (f SplitFunc) Read(ctx context.Context, emit func(shuffle.Batch) error) error {
	return f(ctx, emit)
}

// A SinkFunc is a [shuffle.Sink] made of its Write method.
type SinkFunc func(partition int, b shuffle.Batch) error

// Write calls f.
func (f SinkFunc) Write(partition int, b shuffle.Batch) error { return f(partition, b) }

// AfterRead returns a split that calls after once each batch has been accepted.
// An error from after ends the read.
func AfterRead(split shuffle.Split, after func(shuffle.Batch) error) shuffle.Split {
	return SplitFunc(func(ctx context.Context, emit func(shuffle.Batch) error) error {
		return split.Read(ctx, func(b shuffle.Batch) error {
			if err := emit(b); err != nil {
				return err
			}
			return after(b)
		})
	})
}

// AfterWrite is like [AfterRead], for a sink.
func AfterWrite(out shuffle.Sink, after func(shuffle.Batch) error) shuffle.Sink {
	return SinkFunc(func(partition int, b shuffle.Batch) error {
		if err := out.Write(partition, b); err != nil {
			return err
		}
		return after(b)
	})
}
