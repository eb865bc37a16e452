package shufflebench

import (
	"context"
	"sync"

	"github.com/shufflebench/shufflebench/shuffle"
)

const (
	// recordsPerTask is how many of the largest record a reduce task needs room
	// for: a few in its buffers, and enough to merge several runs at once.
	recordsPerTask = 32
	// recordsOnHeap is how many decoded copies of it may be on the heap, awaiting collection.
	recordsOnHeap = 16
)

// A throttle runs fewer reduce tasks at once, each in a larger share of the
// budget, if records are large. All input has been seen by the time they start.
type throttle struct {
	// largest is the size of the largest record that began a batch. That is cheaper
	// than looking at all, and every record larger than a batch begins one.
	largest int
	env     *shuffle.Env

	sized   sync.Once
	running chan struct{}
}

// watch returns a design that gives the throttle its executor's Env when it starts.
func (t *throttle) watch(impl shuffle.Implementation) shuffle.Implementation {
	if start := impl.Start; start != nil {
		impl.Start = func(ctx context.Context, env *shuffle.Env, job *shuffle.Job) (shuffle.Executor, error) {
			t.env = env
			return start(ctx, env, job)
		}
	}
	return impl
}

// enter waits until one more reduce task may run.
func (t *throttle) enter(ctx context.Context) error {
	t.sized.Do(func() {
		pool, largest := t.env.Memory, int64(max(t.largest, 1))
		tasks := int(min(max((pool.Limit()-pool.Used())/recordsPerTask/largest, 1), int64(t.env.Slots)))
		pool.SetSlots(tasks)
		onHeap := min(recordsOnHeap*largest, pool.Limit()/3)
		pool.Reserve(onHeap).Charge(onHeap)
		t.running = make(chan struct{}, tasks)
	})
	return send(ctx, t.running, struct{}{})
}

// leave makes room for another task. A task that fails does not call it, since the job is over.
func (t *throttle) leave() { <-t.running }
