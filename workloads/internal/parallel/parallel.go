// Package parallel makes a source's batches on every core, and keeps their order.
package parallel

import (
	"context"
	"runtime"
	"sync"

	"github.com/shufflebench/shufflebench/shuffle"
)

// maxWorkers bounds the batches in flight; one writer cannot keep up with more.
const maxWorkers = 16

// A Task appends its records to an empty batch.
type Task func(*shuffle.Batch) error

// A Submit starts a task, once there is room for its batch.
type Submit func(Task) error

// Run runs the tasks that plan submits, several at once, and emits their
// batches in the order of submission. Its error is the first in that order.
func Run(ctx context.Context, layout shuffle.Layout, plan func(Submit) error, emit func(shuffle.Batch) error) error {
	var running sync.WaitGroup
	defer running.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	type job struct {
		batch shuffle.Batch
		done  chan error
	}
	spare := sync.Pool{New: func() any { return &job{shuffle.Batch{Layout: layout}, make(chan error, 1)} }}
	pending := make(chan *job, min(runtime.GOMAXPROCS(0), maxWorkers))
	var planErr error
	running.Go(func() {
		defer close(pending)
		planErr = plan(func(task Task) error {
			j := spare.Get().(*job)
			select {
			case pending <- j:
				running.Go(func() { j.done <- task(&j.batch) })
			case <-ctx.Done():
			}
			return ctx.Err()
		})
	})
	for j := range pending {
		err := <-j.done
		if err == nil && j.batch.Len > 0 {
			err = emit(j.batch)
		}
		if err != nil {
			return err
		}
		j.batch.Reset()
		spare.Put(j)
	}
	return planErr
}
