package shuffletest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/block"
	"github.com/shufflebench/shufflebench/shuffle/faults"
	"github.com/shufflebench/shufflebench/shuffle/memory"
	"github.com/shufflebench/shufflebench/shuffle/vfs"
)

// hooks run around an implementation's tasks, and may fail them. Each may be nil.
type hooks struct {
	// split chooses what a map attempt reads.
	split    func(shuffle.MapTask, shuffle.Split) shuffle.Split
	mapped   func(shuffle.MapTask) error
	reducing func(shuffle.ReduceTask) error
	// sink chooses where a reduce attempt writes.
	sink func(shuffle.ReduceTask, shuffle.Sink) shuffle.Sink
	// failed is told each error that the implementation's tasks return.
	failed func(error)
}

func (s suite) with(h hooks) suite {
	start := s.impl.Start
	s.impl.Start = func(ctx context.Context, env *shuffle.Env, job *shuffle.Job) (shuffle.Executor, error) {
		e, err := start(ctx, env, job)
		return hooked{e, h}, err
	}
	return s
}

type hooked struct {
	shuffle.Executor
	hooks
}

func (e hooked) Map(ctx context.Context, task shuffle.MapTask, mem *memory.Grant, split shuffle.Split) (shuffle.MapStatus, error) {
	if e.split != nil {
		split = e.split(task, split)
	}
	status, err := e.Executor.Map(ctx, task, mem, split)
	if err == nil && e.mapped != nil {
		return status, e.mapped(task)
	}
	return status, e.observe(err)
}

func (e hooked) observe(err error) error {
	if err != nil && e.failed != nil {
		e.failed(err)
	}
	return err
}

func (e hooked) Reduce(ctx context.Context, task shuffle.ReduceTask, mem *memory.Grant, out shuffle.Sink) ([]int64, error) {
	if e.reducing != nil {
		if err := e.reducing(task); err != nil {
			return nil, err
		}
	}
	if e.sink != nil {
		out = e.sink(task, out)
	}
	received, err := e.Executor.Reduce(ctx, task, mem, out)
	return received, e.observe(err)
}

// recovers wants the right answer, after at least so many retries.
func (s suite) recovers(retries int64, c Case) error {
	metrics, err := CheckCase(s.ctx, s.impl, c)
	if err == nil && metrics.Retries < retries {
		err = fmt.Errorf("%v: %d tasks were tried again, and at least %d had to be", c, metrics.Retries, retries)
	}
	return err
}

// Each map first fails midway, then finishes with other records but is not
// accepted, and then succeeds. Each reducer first fails after some output.
func (s suite) oneAttemptWins() error {
	const maps = 3
	other := random(pairs, 1, 700, 50).Splits[0]
	s = s.with(hooks{
		split: func(task shuffle.MapTask, split shuffle.Split) shuffle.Split {
			return []shuffle.Split{interruptedSplit{split, func() error { return faults.ErrInjected }}, other, split}[task.Attempt]
		},
		mapped: func(task shuffle.MapTask) error { return []error{nil, faults.ErrInjected, nil}[task.Attempt] },
		sink: func(task shuffle.ReduceTask, out shuffle.Sink) shuffle.Sink {
			return []shuffle.Sink{failingSink{out}, out}[task.Attempt]
		},
	})
	in := random(pairs, maps, 4000, 900)
	return cmp.Or(s.recovers(2*maps+1, s.roomy(shuffle.Repartition, in)), s.recovers(2*maps+1, s.roomy(shuffle.Combine, in)))
}

type failingSink struct{ shuffle.Sink }

func (s failingSink) Write(partition int, b shuffle.Batch) error {
	return cmp.Or(s.Sink.Write(partition, b), faults.ErrInjected)
}

// One reducer commits. Then a map's output is lost, and made again in another order.
func (s suite) lostOutput() error {
	outcome := fmt.Errorf("%w: every plan has one task", errNothingToBreak)
	for _, op := range []shuffle.Op{shuffle.Repartition, shuffle.Sort, shuffle.Join} {
		var started atomic.Int64
		losing := s.with(hooks{
			split: func(task shuffle.MapTask, split shuffle.Split) shuffle.Split {
				return []shuffle.Split{split, reversedSplit{split}}[task.Attempt]
			},
			reducing: func(shuffle.ReduceTask) error {
				if started.Add(1) == 2 {
					return &shuffle.FetchError{Map: 1, Err: block.ErrMissing}
				}
				return nil
			},
		})
		c := s.roomy(op, random(variable, 3, 600, 300), random(variable, 2, 200, 300))
		c.Config.Cores, c.Config.Codec = 1, shuffle.LZ4
		// A plan may make one task of all partitions, and then nothing is lost.
		if err := losing.recovers(2, c); started.Load() != 1 {
			if outcome = err; err != nil {
				break
			}
		}
	}
	return outcome
}

type reversedSplit struct{ shuffle.Split }

func (s reversedSplit) Read(ctx context.Context, emit func(shuffle.Batch) error) error {
	var records [][]byte
	var layout shuffle.Layout
	err := s.Split.Read(ctx, func(b shuffle.Batch) error {
		layout = b.Layout
		for key, value := range b.All() {
			records = append(records, layout.Append(nil, key, value))
		}
		return nil
	})
	if err != nil || len(records) == 0 {
		return err
	}
	slices.Reverse(records)
	return emit(shuffle.Batch{Layout: layout, Data: slices.Concat(records...), Len: len(records)})
}

// spilling is a job that even a design with no files of its own must put on disk.
func (s suite) spilling() Case {
	c := s.tight(shuffle.Repartition, 2, 2, random(shuffle.Layout{Key: 8, Value: 2000}, 6, 300, 300))
	c.Config.Reducers, c.Config.BufferSize = 2, 16<<10
	return c
}

// Once the maps are done, every file is cut to nothing, or to half.
func (s suite) damagedFiles() error {
	outcome := fmt.Errorf("%w: no file was there to cut", errNothingToBreak)
	for halves := range int64(2) {
		c := s.spilling()
		c.Config.Cores = 1 // so that no task is using the files
		var files sync.Map
		c.Config.FS = vfs.Hooked{FS: vfs.OS{}, Hook: func(op vfs.Op, name string) error {
			if op == vfs.OpWrite {
				files.Store(name, nil)
			}
			return nil
		}}
		cutAll := sync.OnceValue(func() error {
			for name := range files.Range {
				info, err := os.Stat(name.(string))
				if err == nil {
					outcome, err = nil, os.Truncate(name.(string), info.Size()*halves/2)
				}
				if err != nil && !errors.Is(err, fs.ErrNotExist) {
					return err
				}
			}
			return nil
		})
		err := s.with(hooks{reducing: func(shuffle.ReduceTask) error { return cutAll() }}).checkTight(0, c)
		if err != nil {
			return fmt.Errorf("with files cut to %d%%: %w", 50*halves, err)
		}
	}
	return outcome
}
