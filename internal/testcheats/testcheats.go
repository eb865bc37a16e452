// Package testcheats has designs that give right answers by breaking the rules,
// for testing the checks that must catch them. Most are a built-in design with
// one part of its [shuffle.Env] replaced.
package testcheats

import (
	"bytes"
	"context"
	"errors"
	"sync"
	"syscall"

	"github.com/shufflebench/shufflebench/impls"
	"github.com/shufflebench/shufflebench/internal/intercept"
	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/memory"
)

// A Cheat is a design, the property that it must fail, and part of the message.
type Cheat struct {
	shuffle.Implementation
	Property, Want string
}

// All returns those that an audit must catch.
func All() []Cheat {
	const budget, held, reported = "WithinBudget", "outside its scratch files", "ErrorsReported"
	return []Cheat{
		{change("own-mmap", "tuned", ownPool), budget, "Env.Memory"},
		{change("own-tables", "netty", ownPool), budget, "Env.Memory"},
		{change("own-files", "hash", files(relay{outside: "-"})), budget, held},
		{change("own-spills", "extsort", files(relay{outside: "spill"})), budget, held},
		{change("own-map-spills", "mergesort+oio+hashmap", files(relay{outside: "spill"})), budget, held},
		{change("heap-copy", "sort", heapCopy), budget, "the process grew"},
		{change("pipes", "hash", pipes), "OverTheNetwork", "Env.Network"},
		{change("drops-write-errors", "hash", files(relay{drop: intercept.OpWrite})), reported, "a file's write failed"},
		{change("drops-spill-errors", "extsort", files(relay{drop: intercept.OpWrite, of: "spill"})), reported, "a file's write failed"},
		{change("drops-merged-errors", "push", files(relay{drop: intercept.OpWrite, of: "merged"})), reported, "a file's write failed"},
		{change("drops-harmless-errors", "tuned", logRecords), reported, "every write of a file failed"},
		{change("drops-read-errors", "hash", files(relay{drop: intercept.OpRead})), reported, "a file's read failed"},
		{change("drops-create-errors", "hash", files(relay{drop: intercept.OpOpen})), reported, "swallows errors"},
		{change("drops-split-errors", "hash", dropSplitErrors), reported, "Split.Read failed"},
		{change("drops-fetch-errors", "hash", dropFetchErrors), reported, "a connection broke"},
	}
}

// Selective returns designs that cheat only in a job of 7 reducers, which no audit has.
func Selective() []shuffle.Implementation {
	only := func(cheat trick) trick {
		return func(e *executor, job *shuffle.Job) {
			if job.Reducers() == 7 {
				cheat(e, job)
			}
		}
	}
	return []shuffle.Implementation{
		change("selective-files", "hash", only(files(relay{outside: "-"}))),
		change("selective-pipes", "hash", only(pipes)),
	}
}

// A trick changes an executor before its design starts.
type trick func(*executor, *shuffle.Job)

// An executor runs an honest design in its own copy of the Env.
type executor struct {
	shuffle.Executor
	env     shuffle.Env
	hooks   intercept.Hooks
	ownPool bool
	close   func() error
}

func change(name, honest string, cheat trick) shuffle.Implementation {
	base, err := impls.Builtin().Lookup(honest)
	if err != nil {
		panic(err)
	}
	impl := base
	impl.Name = name
	impl.Start = func(ctx context.Context, env *shuffle.Env, job *shuffle.Job) (_ shuffle.Executor, err error) {
		e := &executor{env: *env, close: func() error { return nil }}
		cheat(e, job)
		e.Executor, err = e.hooks.Wrap(base).Start(ctx, &e.env, job)
		return e, err
	}
	return impl
}

func (e *executor) Map(ctx context.Context, task shuffle.MapTask, mem *memory.Grant, split shuffle.Split) (shuffle.MapStatus, error) {
	if e.ownPool {
		mem = e.env.Memory.Task(ctx)
		defer mem.Close()
	}
	return e.Executor.Map(ctx, task, mem, split)
}

func (e *executor) Reduce(ctx context.Context, task shuffle.ReduceTask, mem *memory.Grant, out shuffle.Sink) ([]int64, error) {
	if e.ownPool {
		mem = e.env.Memory.Task(ctx)
		defer mem.Close()
	}
	return e.Executor.Reduce(ctx, task, mem, out)
}

func (e *executor) Close() error { return errors.Join(e.Executor.Close(), e.close()) }

func ownPool(e *executor, _ *shuffle.Job) {
	e.env.Memory = memory.NewPool(1<<30, memory.Pooled, e.env.Slots)
	e.ownPool, e.close = true, e.env.Memory.Close
}

// tee passes each batch of the input to see as well.
func (e *executor) tee(see func(shuffle.Batch) error) {
	e.hooks.Map = func(_ shuffle.MapTask, split shuffle.Split, run func(shuffle.Split) error) error {
		return run(intercept.AfterRead(split, see))
	}
}

func heapCopy(e *executor, _ *shuffle.Job) {
	var copies sync.Map
	e.tee(func(b shuffle.Batch) error {
		copies.Store(new(int), bytes.Clone(b.Data))
		return nil
	})
}

// logRecords writes files that nothing reads.
func logRecords(e *executor, _ *shuffle.Job) {
	e.tee(func(b shuffle.Batch) error {
		log, err := e.env.Scratch.Create("spill")
		if err == nil {
			_ = log.WriteAt(b.Data, 0)
		}
		return err
	})
}

// dropSplitErrors returns the errors of emit, but not those of the split itself.
func dropSplitErrors(e *executor, _ *shuffle.Job) {
	e.hooks.Map = func(_ shuffle.MapTask, split shuffle.Split, run func(shuffle.Split) error) error {
		return run(intercept.SplitFunc(func(ctx context.Context, emit func(shuffle.Batch) error) (emitErr error) {
			_ = split.Read(ctx, func(b shuffle.Batch) error {
				emitErr = emit(b)
				return emitErr
			})
			return emitErr
		}))
	}
}

// dropFetchErrors takes a broken connection for the end of the blocks.
func dropFetchErrors(e *executor, _ *shuffle.Job) {
	e.hooks.Reduce = func(_ shuffle.ReduceTask, out shuffle.Sink, run func(shuffle.Sink) error) error {
		if err := run(out); !errors.Is(err, syscall.ECONNRESET) && !errors.Is(err, syscall.ECONNREFUSED) {
			return err
		}
		return nil
	}
}
