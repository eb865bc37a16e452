package cluster

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/shufflebench/shufflebench/harness"
	"github.com/shufflebench/shufflebench/harness/internal/measure"
	"github.com/shufflebench/shufflebench/harness/internal/measure/worker"
	"github.com/shufflebench/shufflebench/harness/internal/unit"
	"github.com/shufflebench/shufflebench/internal/dataset"
	"github.com/shufflebench/shufflebench/internal/remote"
	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/engine"
)

// An attempt is one of Spark's tries at a stage, in which all executors have registered.
type attempt struct {
	// executors is indexed by the number that the job gives to each.
	executors []*registered
	// input has the answer of the whole job.
	input  dataset.Dataset
	result engine.Result

	prepareErr, jobErr error
}

// prepare waits for as long as the input takes. A lost executor ends the wait,
// through its connection or through Spark.
func (a *attempt) prepare(runJob bool) error {
	for number, e := range a.executors {
		if err := send(e.conn, assignment{number, runJob}); err != nil {
			return fmt.Errorf("lost the executor on %s: %w", e.Host, err)
		}
	}
	for number, e := range a.executors {
		var r inputReport
		switch err := receive(e.conn, &r); {
		case err != nil:
			return fmt.Errorf("lost the executor on %s: %w", e.Host, err)
		case r.Error != "":
			return fmt.Errorf("the executor on %s cannot make its input: %s", e.Host, r.Error)
		case number == 0:
			a.input = r.Whole
		case r.Whole.Digest != a.input.Digest:
			return fmt.Errorf("the input differs between %s and %s: every machine must see the same files", a.executors[0].Host, e.Host)
		default:
			a.input.Answer.Add(r.Whole.Answer)
		}
		e.inputBytes = r.InputBytes
	}
	return nil
}

func (a *attempt) runJob(ctx context.Context, r worker.ResolvedCase) (err error) {
	// Otherwise the engine's Close would wait for an executor that is stuck.
	defer context.AfterFunc(ctx, func() { disconnect(a.executors) })()
	var inputs []shuffle.Input
	inputs, r.Config.Placement = a.input.Placement(r.Config.Maps, len(a.executors))
	var workers []engine.Worker
	for _, e := range a.executors {
		workers = append(workers, remote.Connect(e.conn))
	}
	a.result, err = engine.Drive(ctx, r.Impl, r.Config, inputs, workers)
	return err
}

// crash describes the first executor that exited with a failure, if any did.
func (a *attempt) crash() error {
	for number, e := range a.executors {
		if e.exit.Code != 0 {
			return fmt.Errorf("executor %d on %s exited with status %d: %.300s", number, e.Host, e.exit.Code, e.exit.Line)
		}
	}
	return nil
}

// judge makes the sample of an attempt that ran its job, with each executor's share of the work.
func (a *attempt) judge(r worker.ResolvedCase) (measure.Sample, error) {
	if a.jobErr != nil {
		return r.Judge(&a.input, a.result, a.jobErr, unit.Observed{}), nil //nolint:nilerr // the error is the sample's status
	}
	var total unit.Usage
	var shares []harness.Share
	for number, e := range a.executors {
		observed := unit.Observed{Metrics: a.result.Shares[number], CheckedRows: a.result.Shares[number].Rows}
		if err := json.Unmarshal([]byte(e.exit.Line), &observed.Usage); err != nil {
			return measure.Sample{}, fmt.Errorf("the executor on %s ended without its report: %w", e.Host, err)
		}
		total = total.Plus(observed.Usage)
		share := harness.Share{Host: e.Host, InputBytes: e.inputBytes, Metrics: harness.Metrics{}}
		for _, u := range unit.All {
			if !u.WholeJob {
				share.Metrics[harness.Unit(u.Name)] = u.Source(&observed)
			}
		}
		shares = append(shares, share)
	}
	sample := r.Judge(&a.input, a.result, nil, unit.Observed{Usage: total})
	if sample.Status == harness.OK {
		sample.Shares = shares
	}
	return sample, nil
}
