// Package engine runs a shuffle: it schedules tasks on executors, tracks map
// output, and counts what happened.
//
// Fill in a [Config] and call [Run] with an implementation, the inputs, and an
// [Output] that takes each reduce task's records. The [Result] holds what the
// Output made of them, and the job's [Metrics].
//
// A task that fails is tried again, and a map whose output is lost or corrupt is
// run again: see [Config.Attempts] and [ErrPermanent].
//
// Run is [Drive] over one [NewWorker] for each executor. The driver and its
// workers exchange only plain data, so a [Worker] may forward its calls to another
// process. That is how `bench` runs on a cluster.
package engine

import (
	"context"

	"github.com/shufflebench/shufflebench/shuffle"
)

// An Output takes the records of a job. Tasks call it concurrently.
type Output interface {
	// Open starts the output of one attempt at a reduce task.
	Open(task shuffle.ReduceTask) (Attempt, error)
}

// An Attempt is given records of [OutputLayout], and then exactly one call of
// Commit or Abort.
type Attempt interface {
	shuffle.Sink
	// Commit accepts the records. Its summary of them goes to the driver.
	Commit() (summary []byte, err error)
	// Abort says that the records may be wrong or incomplete, and must be dropped:
	// another attempt may give them again. Attempts that are
	// waiting for this one should then give up, with [context.Canceled].
	Abort()
}

// A Result is what a finished job leaves.
type Result struct {
	// Summaries has one entry for each reduce task, in the order of the plan.
	// For a Sort, that is the order of their keys.
	Summaries [][]byte
	Metrics   Metrics
	// Shares has each executor's part of the Counters, LargestBatch, Rows and Timelines.
	Shares []Metrics
}

// Run runs one job with all its executors in this process. However it ends, it
// leaves no goroutine, file or memory behind. If the context ends first, the
// error matches the context's.
func Run(ctx context.Context, impl shuffle.Implementation, cfg Config, inputs []shuffle.Input, out Output) (Result, error) {
	if err := cfg.Validate(); err != nil {
		return Result{}, err
	}
	workers := make([]Worker, cfg.Executors)
	for i := range workers {
		workers[i] = NewWorker(impl, cfg, inputs, out)
	}
	return Drive(ctx, impl, cfg, inputs, workers)
}
