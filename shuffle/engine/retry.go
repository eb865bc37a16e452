package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/block"
	"github.com/shufflebench/shufflebench/shuffle/memory"
)

// ErrPermanent matches a failure that is not worth a retry: bad input, a panic,
// an [Output]'s own error, or an implementation that breaks its contract.
var ErrPermanent = errors.New("permanent failure")

// Permanent makes an error match [ErrPermanent], and keeps its text. Nil stays nil.
func Permanent(err error) error {
	if err == nil {
		return nil
	}
	return permanentError{err}
}

type permanentError struct{ error }

func (e permanentError) Is(target error) bool { return target == ErrPermanent }
func (e permanentError) Unwrap() error        { return e.error }

// permanentCauses are the errors for which a task is not tried again.
var permanentCauses = []error{ErrPermanent, memory.ErrOutOfMemory, syscall.ENOSPC, syscall.EDQUOT, context.Canceled}

func (d *driver) retryable(err error) bool {
	return d.ctx.Err() == nil && !slices.ContainsFunc(permanentCauses, func(cause error) bool { return errors.Is(err, cause) })
}

// finalError is the error of a task that will not be tried again.
func finalError(task string, number, attempts int, err error) error {
	if attempts == 1 {
		return fmt.Errorf("%s %d: %w", task, number, err)
	}
	return fmt.Errorf("%s %d, after %d attempts: %w", task, number, attempts, err)
}

// runMap tries a map in one slot until an attempt succeeds. The attempts of one
// map never run at the same time, so only the latest can be accepted.
func (d *driver) runMap(t queuedTask) error {
	for {
		task := shuffle.MapTask{Map: t.task, Attempt: d.mapAttempts[t.task], Input: d.inputOf(t.task), Slot: t.slot}
		d.mapAttempts[t.task]++
		status, err := d.workers[t.executor].Map(d.ctx, task)
		switch first := d.statuses[t.task]; {
		case err == nil && d.rerunning && first.Records != status.Records: // some reducers have read the first run's
			return fmt.Errorf("map %d was made again, and its split gave %d records where it first gave %d", t.task, status.Records, first.Records)
		case err == nil:
			d.statuses[t.task] = status
			return nil
		case task.Attempt+1 == d.cfg.attempts() || !d.retryable(err):
			return finalError("map", t.task, task.Attempt+1, err)
		}
	}
}

// A reduceStage runs the reduce tasks. When a map's output is lost, running tasks
// finish, the map is run again, and the stage goes on. A status therefore never
// changes under a running reducer.
type reduceStage struct {
	*driver
	tasks    []shuffle.ReduceTask
	outcomes []Reduced
	tries    []tries

	mu   sync.Mutex
	lost []int // maps
}

// tries counts those of one reduce task. A lost map output counts against the map,
// so it is not among the failures.
type tries struct{ attempts, failures int }

func (r *reduceStage) run() error {
	s := newScheduler(r.cfg)
	s.strict = r.cfg.Ordered
	order := indexes(len(r.tasks))
	if !r.cfg.Ordered { // the largest task starts first, so that it does not run alone at the end
		slices.SortFunc(order, func(a, b int) int { return cmp.Or(cmp.Compare(r.tasks[b].Cost, r.tasks[a].Cost), a-b) })
	}
	for _, i := range order {
		s.add(queuedTask{task: i, executor: r.tasks[i].Executor})
	}
	for {
		if err := s.run(r.ctx, r.fail, r.runTask); err != nil || len(r.lost) == 0 {
			return err
		}
		slices.Sort(r.lost)
		r.rerunning = true
		if err := r.runMaps(slices.Compact(r.lost)); err != nil {
			return err
		}
		r.lost = nil
	}
}

func (r *reduceStage) runTask(t queuedTask) (err error) {
	task, tries := r.tasks[t.task], &r.tries[t.task]
	var previous *shuffle.FetchError
	for {
		task.Index, task.Attempt, task.Slot = t.task, tries.attempts, t.slot
		tries.attempts++
		if r.outcomes[t.task], err = r.workers[t.executor].Reduce(r.ctx, task); err == nil {
			return nil
		}
		if r.cfg.Ordered || !r.retryable(err) {
			break
		}
		fetch, _ := errors.AsType[*shuffle.FetchError](err)
		if r.isLost(fetch, previous) {
			if r.mapAttempts[fetch.Map] == r.cfg.attempts() {
				break
			}
			r.mu.Lock()
			defer r.mu.Unlock()
			r.lost = append(r.lost, fetch.Map)
			return errPostponed
		}
		if tries.failures++; tries.failures == r.cfg.attempts() {
			break
		}
		if previous = fetch; fetch != nil {
			select {
			case <-time.After(time.Duration(tries.failures-1) * fetchPause):
			case <-r.ctx.Done():
			}
		}
	}
	return finalError("reducer", task.First, tries.attempts, err)
}

// fetchPause gives a peer that has failed a task twice some time to recover.
const fetchPause = 20 * time.Millisecond

// isLost reports whether a map's output is damaged, or has been unreachable twice in a row.
func (r *reduceStage) isLost(fetch, previous *shuffle.FetchError) bool {
	if fetch == nil || fetch.Map < 0 || fetch.Map >= r.job.Maps {
		return false
	}
	return errors.Is(fetch, block.ErrMissing) || errors.Is(fetch, block.ErrCorrupt) || previous != nil && previous.Map == fetch.Map
}
