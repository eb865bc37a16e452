package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/shufflebench/shufflebench/internal/transport"
	"github.com/shufflebench/shufflebench/shuffle"
)

// Drive runs one job on a worker for each executor, and closes them. It counts
// the splits of the inputs and never reads them, so they may be nil. It is for
// workers in other processes; most programs call [Run].
func Drive(ctx context.Context, impl shuffle.Implementation, cfg Config, inputs []shuffle.Input, workers []Worker) (Result, error) {
	d := &driver{workers: workers, caller: ctx}
	d.ctx, d.cancel = context.WithCancelCause(ctx)
	defer d.cancel(nil)

	if err := d.run(impl, cfg, inputs); err != nil {
		d.fail(err)
	}
	if err := cmp.Or(d.err, d.close()); err != nil {
		return Result{}, err
	}
	d.result.Metrics.Wall = time.Since(d.began)
	return d.result, nil
}

type driver struct {
	*jobSpec
	workers []Worker
	began   time.Time
	result  Result

	// These are by map.
	statuses    []shuffle.MapStatus
	mapAttempts []int

	rerunning bool // whether every map has succeeded once

	caller, ctx context.Context
	cancel      context.CancelCauseFunc
	err         error
}

// fail ends the job. It keeps the first error, unless that is only a task's report
// of being cancelled, which can arrive before the failure that caused it.
func (d *driver) fail(err error) {
	switch stopped := d.caller.Err(); {
	case d.err == nil && stopped != nil:
		// Callers test for the context's error, which its cause need not wrap.
		if d.err = context.Cause(d.caller); !errors.Is(d.err, stopped) {
			d.err = fmt.Errorf("%w: %w", stopped, d.err)
		}
	case d.err == nil, stopped == nil && errors.Is(d.err, context.Canceled) && !errors.Is(err, context.Canceled):
		d.err = err
	}
	d.cancel(d.err)
}

func (d *driver) run(impl shuffle.Implementation, cfg Config, inputs []shuffle.Input) (err error) {
	defer recoverPanic(&err)
	if d.jobSpec, err = newJobSpec(impl, cfg, inputs); err != nil {
		return err
	}
	if len(d.workers) != d.cfg.Executors {
		return fmt.Errorf("%d executors need as many workers, not %d", d.cfg.Executors, len(d.workers))
	}
	if err := d.start(); err != nil {
		return err
	}
	d.statuses, d.mapAttempts = make([]shuffle.MapStatus, d.job.Maps), make([]int, d.job.Maps)
	if err := d.runMaps(indexes(d.job.Maps)); err != nil {
		return err
	}
	m := &d.result.Metrics
	m.Maps, m.Map = d.job.Maps, time.Since(d.began)
	err = d.reduceAll()
	m.Reduce = time.Since(d.began) - m.Map
	return err
}

// start also starts the clock, before any code of the implementation runs.
func (d *driver) start() error {
	var secret []byte
	if len(d.workers) > 1 {
		secret = transport.NewSecret()
	}
	peers, shape := make([]string, len(d.workers)), d.shape()
	err := d.eachWorker(func(id int, w Worker) (err error) {
		peers[id], err = w.Open(d.ctx, Setup{ID: id, Slots: d.cfg.slotsOf(id), Memory: d.cfg.memoryOf(id), Secret: secret, Shape: shape})
		return err
	})
	if err != nil {
		return err
	}
	d.began = time.Now()
	if d.job.Op == shuffle.Sort {
		d.job.Partitioning.Range = true
		if d.job.Partitioning.Sample, err = d.sample(); err != nil {
			return err
		}
	}
	return d.eachWorker(func(_ int, w Worker) error {
		return w.Start(d.ctx, Launch{Peers: peers, Partitioning: d.job.Partitioning})
	})
}

// indexes returns the numbers from 0 to n-1.
func indexes(n int) []int {
	all := make([]int, n)
	for i := range all {
		all[i] = i
	}
	return all
}

// runMaps gives map i to slot i, for as many as there are slots, so that every
// run uses the same slots. The other maps go to whichever is free. A
// placement overrides both.
func (d *driver) runMaps(maps []int) error {
	s := newScheduler(d.cfg)
	for _, i := range maps {
		t := queuedTask{task: i, executor: shuffle.AnyExecutor}
		if i < d.cfg.Slots() {
			t.executor = i % d.cfg.Executors
		}
		t.executor = d.cfg.executorFor(i, t.executor)
		s.add(t)
	}
	err := s.run(d.ctx, d.fail, func(t queuedTask) error {
		if err := d.runMap(t); err != nil || !d.cfg.Overlap {
			return err
		}
		return d.publish([]shuffle.MapStatus{d.statuses[t.task]})
	})
	if err != nil || d.cfg.Overlap {
		return err
	}
	made := make([]shuffle.MapStatus, len(maps))
	for at, i := range maps {
		made[at] = d.statuses[i]
	}
	return d.publish(made)
}

func (d *driver) publish(statuses []shuffle.MapStatus) error {
	return d.eachWorker(func(_ int, w Worker) error { return w.Publish(d.ctx, statuses) })
}

func (d *driver) reduceAll() error {
	tasks, err := d.plan()
	if err != nil {
		return err
	}
	stage := reduceStage{driver: d, tasks: tasks, outcomes: make([]Reduced, len(tasks)), tries: make([]tries, len(tasks))}
	if err := stage.run(); err != nil {
		return err
	}

	m := &d.result.Metrics
	m.Received, d.result.Summaries = make([]int64, d.cfg.Reducers), make([][]byte, len(tasks))
	m.Retries = int64(sum(d.mapAttempts) - d.job.Maps)
	for i, o := range stage.outcomes {
		d.result.Summaries[i] = o.Summary
		m.Retries += int64(stage.tries[i].attempts - 1)
		for at, n := range o.Received {
			m.Received[tasks[i].First+at] += n
		}
	}
	m.Skew = skewOf(m.Received)
	return nil
}

func (d *driver) close() error {
	d.result.Shares = make([]Metrics, len(d.workers))
	err := d.eachWorker(func(id int, w Worker) (err error) {
		d.result.Shares[id], err = w.Close()
		return err
	})
	m := &d.result.Metrics
	for _, share := range d.result.Shares {
		m.Add(&share.Counters)
		m.LargestBatch = max(m.LargestBatch, share.LargestBatch)
		m.Rows += share.Rows
		m.Timelines = append(m.Timelines, share.Timelines...)
	}
	return err
}

// eachWorker calls all workers at once, and waits for all of them.
func (d *driver) eachWorker(call func(id int, w Worker) error) error {
	if len(d.workers) == 1 {
		return call(0, d.workers[0])
	}
	errs := make([]error, len(d.workers))
	var wg sync.WaitGroup
	for id, w := range d.workers {
		wg.Go(func() {
			if err := call(id, w); err != nil {
				errs[id] = fmt.Errorf("executor %d: %w", id, err)
			}
		})
	}
	wg.Wait()
	return cmp.Or(errs...)
}
