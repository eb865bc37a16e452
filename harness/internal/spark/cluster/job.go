package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/shufflebench/shufflebench/harness"
	"github.com/shufflebench/shufflebench/harness/internal/measure"
	"github.com/shufflebench/shufflebench/harness/internal/measure/worker"
	"github.com/shufflebench/shufflebench/harness/internal/unit"
	"github.com/shufflebench/shufflebench/internal/remote"
	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/engine"
	"github.com/shufflebench/shufflebench/workloads"
)

// A job is one sample, as the driver has it. Each run replaces what the last one found.
type job struct {
	impl    shuffle.Implementation
	config  engine.Config
	timeout time.Duration

	result  engine.Result
	err     error
	tallies []*tally
}

func newJob(catalog harness.Catalog, c harness.Case, timeout time.Duration) (*job, error) {
	w, err := workloads.Find(catalog.Workloads, c.Workload)
	if err != nil {
		return nil, err
	}
	impl, err := catalog.Lookup(c.Impl)
	return &job{impl: impl, config: measure.Config(c, w), timeout: timeout}, err
}

var errTimedOut = errors.New("timed out")

func (j *job) run(ctx context.Context, a *attempt) {
	if j.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, j.timeout, errTimedOut)
		defer cancel()
	}
	// Not even Close may wait for an executor that is stuck.
	defer context.AfterFunc(ctx, func() { hangUp(a.members) })()
	var inputs []shuffle.Input
	inputs, j.config.Placement = a.input.Placement(j.config.Maps, len(a.members))
	workers := make([]engine.Worker, len(a.members))
	j.tallies = make([]*tally, len(workers))
	for e, m := range a.members {
		j.tallies[e] = &tally{Worker: remote.Connect(m.conn)}
		workers[e] = j.tallies[e]
	}
	if j.result, j.err = engine.Drive(ctx, j.impl, j.config, inputs, workers); j.err != nil && ctx.Err() != nil {
		j.err = context.Cause(ctx)
	}
}

func (j *job) judge(a *attempt) (measure.Sample, error) {
	if errors.Is(j.err, errTimedOut) {
		return measure.Sample{Status: harness.TimedOut, Detail: fmt.Sprintf("a sample took over %v; raise --timeout", j.timeout)}, nil
	}
	var total unit.Usage
	var shares []harness.Share
	for e := 0; j.err == nil && e < len(a.exits); e++ {
		var r report
		if err := json.Unmarshal([]byte(a.exits[e].Line), &r); err != nil {
			return measure.Sample{}, fmt.Errorf("the executor on %s ended without its report: %w", a.members[e].Host, err)
		}
		total = total.Plus(r.Usage)
		share := harness.Share{Host: a.members[e].Host, InputBytes: a.inputBytes[e], Metrics: harness.Metrics{}}
		observed := unit.Observed{Metrics: engine.Metrics{Counts: j.tallies[e].counts}, Usage: r.Usage, CheckedRows: j.tallies[e].rows.Load()}
		for _, u := range unit.All {
			if !u.WholeJob {
				share.Metrics[harness.Unit(u.Name)] = u.Source(&observed)
			}
		}
		shares = append(shares, share)
	}
	sample := worker.Judge(j.impl, j.config.Settings, a.input, j.result, j.err, unit.Observed{Usage: total})
	if sample.Status == harness.OK {
		sample.Shares = shares
	}
	return sample, nil
}

// A tally keeps one executor's part of what the engine adds up.
type tally struct {
	engine.Worker
	rows   atomic.Int64
	counts engine.Counts
}

func (t *tally) Reduce(ctx context.Context, task shuffle.ReduceTask) (engine.Reduced, error) {
	reduced, err := t.Worker.Reduce(ctx, task)
	t.rows.Add(reduced.Rows)
	return reduced, err
}

func (t *tally) Close() (_ engine.Counts, err error) {
	t.counts, err = t.Worker.Close()
	return t.counts, err
}
