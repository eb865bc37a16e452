// Package parallel makes a source's batches on every core, and keeps their order.
package parallel

import (
	"context"
	"runtime"

	"golang.org/x/sync/errgroup"

	"github.com/shufflebench/shufflebench/shuffle"
)

// maxWorkers bounds the batches in flight; one writer cannot keep up with more.
const maxWorkers = 16

// A Task appends its records to an empty batch.
type Task func(*shuffle.Batch) error

// Run runs the tasks that plan submits, several at once, and emits their
// batches in the order of submission. Its error is the first in that order.
func Run(ctx context.Context, layout shuffle.Layout, plan func(submit func(Task) error) error, emit func(shuffle.Batch) error) error {
	type result struct {
		batch shuffle.Batch
		err   error
	}
	workers := min(runtime.GOMAXPROCS(0), maxWorkers)
	pending := make(chan chan result, workers)
	spare := make(chan []byte, workers+2)
	group, ctx := errgroup.WithContext(ctx)

	var planErr error
	group.Go(func() error {
		defer close(pending)
		planErr = plan(func(task Task) error {
			done := make(chan result, 1)
			select {
			case pending <- done:
			case <-ctx.Done():
				return ctx.Err()
			}
			group.Go(func() error {
				batch := shuffle.Batch{Layout: layout}
				select {
				case batch.Data = <-spare:
				default:
				}
				err := task(&batch)
				done <- result{batch, err}
				return nil
			})
			return ctx.Err()
		})
		return nil
	})
	group.Go(func() error {
		for done := range pending {
			r := <-done
			if r.err == nil && r.batch.Len > 0 {
				r.err = emit(r.batch)
			}
			if r.err != nil {
				return r.err
			}
			select {
			case spare <- r.batch.Data[:0]:
			default:
			}
		}
		return planErr
	})
	return group.Wait()
}
