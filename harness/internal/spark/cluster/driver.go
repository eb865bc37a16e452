// Package cluster takes samples on a Spark cluster.
//
// Each executor is a process of this binary, running [Serve] in one task of a
// barrier stage. Spark ships the binary, places the tasks and restarts them
// after a loss. The executors register with the [Driver], which has them make their
// parts of the input and then runs the job. Blocks pass only between executors.
//
// [DriverAddress] checks a master, and says where executors will find this machine.
package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/shufflebench/shufflebench/harness"
	"github.com/shufflebench/shufflebench/harness/internal/measure"
	"github.com/shufflebench/shufflebench/harness/internal/measure/worker"
	"github.com/shufflebench/shufflebench/harness/internal/peer"
	"github.com/shufflebench/shufflebench/harness/internal/peer/spark"
)

// A StageRunner runs barrier stages. dir is a folder that lasts for the run.
type StageRunner interface {
	RunStage(ctx context.Context, dir string, stage spark.Stage) ([]spark.Exit, error)
}

// A Driver is a [measure.Sampler] whose executors are on a cluster.
type Driver struct {
	Catalog harness.Catalog
	Spark   StageRunner
	// Binary runs [ExecutorCommand].
	Binary string
	// Address is where executors reach this machine. BindAddress is where to listen, if that differs.
	Address, BindAddress string
	// PlainText leaves blocks unencrypted. Connections to the driver are always under TLS.
	PlainText bool
	// Local prepares the inputs that Spark's own cases read.
	Local measure.Sampler
	// Note tells the user of a restart.
	Note func(string)

	// sparkReads holds the inputs of Spark's own cases, which this machine must prepare too.
	sparkReads map[string]bool
}

// UsePlan must precede the first sample. In the plan it zeroes the size of each
// input that will not be on this machine, so that no disk is asked for it.
func (d *Driver) UsePlan(plan *measure.Plan) error {
	d.sparkReads = map[string]bool{}
	for _, p := range plan.Cases {
		if p.Case.Impl == peer.Spark {
			d.sparkReads[p.Entry.Input] = true
		} else if peer.Is(p.Case.Impl) {
			return fmt.Errorf("%s runs on one machine: leave it out of --impl, or drop --spark", p.Case.Impl)
		}
	}
	for i, p := range plan.Cases {
		if !d.sparkReads[p.Entry.Input] {
			plan.Cases[i].InputBytes = 0
		}
	}
	return nil
}

// Prepare implements [measure.Sampler]. Executors keep their parts for later samples.
func (d *Driver) Prepare(ctx context.Context, entry measure.Entry, dir string) (measure.Prepared, error) {
	c, err := entry.Decode()
	if err != nil {
		return measure.Prepared{}, err
	}
	a, err := d.stage(ctx, dir, c, nil)
	if err == nil {
		err = cmp.Or(a.crash(), a.prepareErr)
	}
	if err != nil {
		return measure.Prepared{}, err
	}
	if d.sparkReads[entry.Input] {
		return d.Local.Prepare(ctx, entry, dir)
	}
	return measure.PreparedOf(&a.input)
}

// Sample implements [measure.Sampler]. The timeout covers one attempt's job.
func (d *Driver) Sample(ctx context.Context, request measure.SampleRequest) (sample measure.Sample, err error) {
	c, err := request.Entry.Decode()
	if err != nil {
		return sample, err
	}
	r, err := worker.Resolve(d.Catalog, c.Scaled(request.Input.Share))
	if err != nil {
		return sample, err
	}
	a, err := d.stage(ctx, request.Dir, c, func(a *attempt) error {
		return request.WithinTimeout(ctx, func(ctx context.Context) error { return a.runJob(ctx, r) })
	})
	if err = cmp.Or(context.Cause(ctx), err); err != nil {
		return sample, err
	}
	switch crash := a.crash(); {
	case crash != nil:
		sample = measure.SampleOf(crash)
	case a.prepareErr != nil:
		return sample, a.prepareErr
	case a.input.Digest != request.Input.Digest:
		return sample, errors.New("the executors' input is not the one that was prepared: it changed, or differs between machines")
	default:
		sample, err = a.judge(r)
	}
	if sample.Restarts = a.executors[0].Attempt; sample.Restarts > 0 {
		d.Note(fmt.Sprintf("%v: an executor was lost, and Spark restarted them all; attempt %d is the sample", c, sample.Restarts+1))
	}
	return sample, err
}
