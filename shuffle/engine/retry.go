package engine

import (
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

// ErrPermanent matches a failure that another attempt would not mend: bad
// input, a panic, an [Output]'s own error, or a broken contract.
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

// lasting are the causes for which a task is not tried again.
var lasting = []error{ErrPermanent, memory.ErrOutOfMemory, syscall.ENOSPC, syscall.EDQUOT, context.Canceled}

func (d *driver) mendable(err error) bool {
	return d.ctx.Err() == nil && !slices.ContainsFunc(lasting, func(cause error) bool { return errors.Is(err, cause) })
}

// gaveUp is the error of a task's last attempt.
func gaveUp(task string, number, attempts int, err error) error {
	if attempts == 1 {
		return fmt.Errorf("%s %d: %w", task, number, err)
	}
	return fmt.Errorf("%s %d, after %d attempts: %w", task, number, attempts, err)
}

// runMap tries a map in one slot until an attempt gives a status. The attempts
// of a map, failed or lost, follow each other, so only the last can be accepted.
func (d *driver) runMap(t ticket) error {
	for {
		task := shuffle.MapTask{Map: t.task, Attempt: d.mapAttempts[t.task], Input: d.inputOf(t.task), Slot: t.slot}
		d.mapAttempts[t.task]++
		if task.Attempt > 0 {
			d.retries.Add(1)
		}
		status, err := d.workers[t.executor].Map(d.ctx, task)
		if err == nil {
			return d.accept(t.task, status)
		}
		if task.Attempt+1 == d.cfg.attempts() || !d.mendable(err) {
			return gaveUp("map", t.task, task.Attempt+1, err)
		}
	}
}

// accept refuses a second output that cannot hold the first one's records, since
// some reducers have already read those.
func (d *driver) accept(mapID int, status shuffle.MapStatus) error {
	if first := d.statuses[mapID]; d.remaking && first.Records != status.Records {
		return fmt.Errorf("map %d was made again, and its split gave %d records where it first gave %d", mapID, status.Records, first.Records)
	}
	d.statuses[mapID] = status
	return nil
}

// A reduction is the reduce stage. When a map's output is lost, running tasks
// finish, the map is made again, and the stage goes on. A status therefore never
// changes under a running reducer.
type reduction struct {
	*driver
	tasks    []shuffle.ReduceTask
	outcomes []Reduced
	tries    []tries

	mu   sync.Mutex
	lost []int // maps
}

// tries are those of one reduce task. A lost map output counts against the map,
// so it is not among the failures.
type tries struct{ attempts, failures int }

func (r *reduction) run() error {
	s := newScheduler(r.cfg)
	s.strict = r.cfg.Ordered
	for _, i := range startingOrder(r.tasks, r.cfg.Ordered) {
		s.add(ticket{task: i, executor: r.tasks[i].Executor})
	}
	for {
		if err := s.run(r.ctx, r.fail, r.runTask); err != nil || len(r.lost) == 0 {
			return err
		}
		slices.Sort(r.lost)
		r.remaking = true
		if err := r.runMaps(slices.Compact(r.lost)); err != nil {
			return err
		}
		r.lost = nil
	}
}

func (r *reduction) runTask(t ticket) (err error) {
	task, tries := r.tasks[t.task], &r.tries[t.task]
	var previous *shuffle.FetchError
	for {
		task.Index, task.Attempt, task.Slot = t.task, tries.attempts, t.slot
		if tries.attempts++; task.Attempt > 0 {
			r.retries.Add(1)
		}
		if r.outcomes[t.task], err = r.workers[t.executor].Reduce(r.ctx, task); err == nil {
			return nil
		}
		if r.cfg.Ordered || !r.mendable(err) {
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
			r.pause(time.Duration(tries.failures-1) * fetchPause)
		}
	}
	return gaveUp("reducer", task.First, tries.attempts, err)
}

// fetchPause gives a peer that has failed a task twice some time to recover.
const fetchPause = 20 * time.Millisecond

// isLost reports whether a map's output is damaged, or has twice running been out of reach.
func (r *reduction) isLost(fetch, previous *shuffle.FetchError) bool {
	if fetch == nil || fetch.Map < 0 || fetch.Map >= r.job.Maps {
		return false
	}
	return errors.Is(fetch, block.ErrMissing) || errors.Is(fetch, block.ErrCorrupt) || previous != nil && previous.Map == fetch.Map
}

func (d *driver) pause(length time.Duration) {
	select {
	case <-time.After(length):
	case <-d.ctx.Done():
	}
}
