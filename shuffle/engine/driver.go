package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/transport"
)

// Drive runs one job on a worker for each executor, and closes them. It counts
// the splits of the inputs and never reads them, so they may be nil.
func Drive(ctx context.Context, impl shuffle.Implementation, cfg Config, inputs []shuffle.Input, workers []Worker) (Result, error) {
	d := &driver{workers: workers}
	d.ctx, d.fail = context.WithCancelCause(ctx)
	defer d.fail(nil)

	var err error
	if d.program, err = newProgram(impl, cfg, inputs); err == nil {
		err = d.run()
	}
	if err != nil {
		d.fail(err)
		err = context.Cause(d.ctx)
	}
	// A cause need not match its context's error, and callers test for that.
	if ctx.Err() != nil && errors.Is(err, context.Cause(ctx)) && !errors.Is(err, ctx.Err()) {
		err = fmt.Errorf("%w: %w", ctx.Err(), err)
	}
	if err = cmp.Or(err, d.close()); err != nil {
		return Result{}, err
	}
	d.result.Metrics.Wall = time.Since(d.began)
	return d.result, nil
}

type driver struct {
	*program
	workers []Worker
	ctx     context.Context
	fail    context.CancelCauseFunc
	began   time.Time
	result  Result
}

func (d *driver) run() (err error) {
	defer catch(&err)
	if len(d.workers) != d.cfg.Executors {
		return fmt.Errorf("%d executors need as many workers, not %d", d.cfg.Executors, len(d.workers))
	}
	if err := d.start(); err != nil {
		return err
	}
	statuses, err := d.mapAll()
	if err != nil {
		return err
	}
	m := &d.result.Metrics
	m.Map = time.Since(d.began)
	err = d.reduceAll(statuses)
	m.Reduce = time.Since(d.began) - m.Map
	return err
}

// start also starts the clock: before the sample if there is one, else at its end.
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
	if d.job.Op == shuffle.Sort {
		d.began, d.job.Partitioning.Range = time.Now(), true
		if d.job.Partitioning.Sample, err = d.sample(); err != nil {
			return err
		}
	}
	err = d.eachWorker(func(_ int, w Worker) error { return w.Start(d.ctx, Launch{peers, d.job.Partitioning}) })
	if d.began.IsZero() {
		d.began = time.Now()
	}
	return err
}

// mapAll gives map i to slot i, for as many as there are slots, so that every
// run uses the same slots. The other maps go to whichever is free.
func (d *driver) mapAll() ([]shuffle.MapStatus, error) {
	s := newScheduler(d.cfg)
	for i := range d.job.Maps {
		t := ticket{task: i, executor: shuffle.AnyExecutor}
		if i < d.cfg.allSlots() {
			t.executor = i % d.cfg.Executors
		}
		s.add(t)
	}
	statuses := make([]shuffle.MapStatus, d.job.Maps)
	err := s.run(d.ctx, d.fail, func(t ticket) (err error) {
		task := shuffle.MapTask{Map: t.task, Attempt: t.attempt, Input: d.inputOf(t.task), Slot: t.slot}
		if statuses[t.task], err = d.workers[t.executor].Map(d.ctx, task); err != nil {
			return fmt.Errorf("map %d: %w", t.task, err)
		}
		if d.cfg.Overlap {
			return d.publish(statuses[t.task : t.task+1])
		}
		return nil
	})
	if err == nil && !d.cfg.Overlap {
		err = d.publish(statuses)
	}
	return statuses, err
}

func (d *driver) publish(statuses []shuffle.MapStatus) error {
	return d.eachWorker(func(_ int, w Worker) error { return w.Publish(d.ctx, statuses) })
}

func (d *driver) reduceAll(statuses []shuffle.MapStatus) error {
	tasks, err := d.plan(statuses)
	if err != nil {
		return err
	}
	s := newScheduler(d.cfg)
	s.strict = d.cfg.Ordered
	for _, i := range startingOrder(tasks, d.cfg.Ordered) {
		s.add(ticket{task: i, executor: tasks[i].Executor})
	}
	outcomes := make([]Reduced, len(tasks))
	err = s.run(d.ctx, d.fail, func(t ticket) (err error) {
		task := tasks[t.task]
		task.Index, task.Attempt, task.Slot = t.task, t.attempt, t.slot
		if outcomes[t.task], err = d.workers[t.executor].Reduce(d.ctx, task); err != nil {
			return fmt.Errorf("reducer %d: %w", task.First, err)
		}
		return nil
	})
	if err != nil {
		return err
	}

	m := &d.result.Metrics
	m.Received, d.result.Summaries = make([]int64, d.cfg.Reducers), make([][]byte, len(tasks))
	for i, o := range outcomes {
		d.result.Summaries[i] = o.Summary
		m.Rows += o.Rows
		for at, n := range o.Received {
			m.Received[tasks[i].First+at] += n
		}
	}
	m.Skew = skewOf(m.Received)
	return nil
}

func (d *driver) close() error {
	counts := make([]Counts, len(d.workers))
	err := d.eachWorker(func(id int, w Worker) (err error) {
		counts[id], err = w.Close()
		return err
	})
	for _, c := range counts {
		d.result.Metrics.add(c)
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
