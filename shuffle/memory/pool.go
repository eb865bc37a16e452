// Package memory is an executor's memory budget, and the allocator behind it.
//
// The engine makes a [Pool] for each executor, and gives each task a [Grant] from
// it. A task that can spill allocates with [Grant.TryAlloc], and spills when that
// returns nil. One that cannot uses [Grant.Alloc], which fails with
// [ErrOutOfMemory]. [Grant.Free] gives a buffer back, and [Grant.Charge] counts
// memory on Go's heap against the budget. The grant is closed when its task
// returns, so take what must outlive the task from [Pool.Reserve].
//
// The memory is mapped outside Go's heap. It is reused without a garbage
// collection, so the process stays near its budget, and it is on huge pages where
// the system has them. It is not zeroed, must hold no Go pointers, and must not
// be touched once it is freed or its grant is closed.
package memory

import (
	"context"
	"errors"
	"sync"
)

// ErrOutOfMemory is the cause of a failure to fit in the budget.
var ErrOutOfMemory = errors.New("out of memory")

// A Policy divides a pool among tasks.
type Policy string

const (
	// Pooled gives each of N active tasks at most 1/N, and at least 1/(2N) before
	// it must spill, waiting if need be. The zero Policy is also Pooled.
	Pooled Policy = "pool"
	// Static gives every slot the same share, used or not.
	Static Policy = "static"
)

// A Pool is the budget of one executor.
type Pool struct {
	limit  int64
	policy Policy
	slots  int

	mu       sync.Mutex
	changed  sync.Cond
	arena    arena
	tasks    int
	used     int64
	reserved int64 // the part of used that outlives tasks
	peak     int64
}

// NewPool makes a budget of limit bytes, for the given number of task slots.
func NewPool(limit int64, policy Policy, slots int) *Pool {
	p := &Pool{limit: limit, policy: policy, slots: slots, arena: arena{residentLimit: limit + limit/8}}
	p.changed.L = &p.mu
	return p
}

// Task starts a task's grant. Its waits for memory end when the context does.
func (p *Pool) Task(ctx context.Context) *Grant {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.tasks++
	p.changed.Broadcast()
	return &Grant{pool: p, ctx: ctx, isTask: true, live: map[*byte]int{}}
}

// Reserve starts a grant of up to limit bytes, for memory that outlives tasks.
// What it holds comes off the tasks' shares. It never waits.
func (p *Pool) Reserve(limit int64) *Grant {
	return &Grant{pool: p, ctx: context.Background(), limit: limit, live: map[*byte]int{}}
}

// SetSlots changes how many tasks the budget is shared among.
func (p *Pool) SetSlots(slots int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.slots = slots
	p.changed.Broadcast()
}

// Limit is the size of the budget.
func (p *Pool) Limit() int64 { return p.limit }

// Used is how much is granted now.
func (p *Pool) Used() int64 {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.used
}

// Peak is the most that was ever granted at once.
func (p *Pool) Peak() int64 {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.peak
}

// Close returns all memory to the system, whoever holds it.
func (p *Pool) Close() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.arena.close()
}

// shareOf is what each task may hold when the given number of them share the pool.
// Tasks get an eighth of the pool however much is reserved, so that they can make progress.
func (p *Pool) shareOf(tasks int) int64 {
	return max(p.limit-p.reserved, p.limit/8) / int64(max(tasks, 1))
}

// free is how much more the tasks may take between them.
func (p *Pool) free() int64 { return p.shareOf(1) - (p.used - p.reserved) }

// wait sleeps until the pool changes or the context ends.
func (p *Pool) wait(ctx context.Context) {
	stop := context.AfterFunc(ctx, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.changed.Broadcast()
	})
	defer stop()
	p.changed.Wait()
}
