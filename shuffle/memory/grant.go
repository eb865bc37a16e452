package memory

import (
	"context"
	"fmt"
	"unsafe"
)

// A Grant is one holder's part of a pool. Goroutines may share it.
type Grant struct {
	pool   *Pool
	ctx    context.Context
	isTask bool
	limit  int64 // of a reservation

	// The pool's lock guards the rest.
	held    int64
	refused int64         // what the grant would have held, but for its last refusal
	live    map[*byte]int // nil once closed
}

// TryAlloc returns size bytes, or nil if the holder should spill instead. It
// leaves an eighth of a task's share for [Grant.Force].
func (g *Grant) TryAlloc(size int) []byte {
	g.pool.mu.Lock()
	defer g.pool.mu.Unlock()
	if !g.try(size) {
		return nil
	}
	return g.take(size)
}

// TryCharge is like [Grant.Charge], but refuses when [Grant.TryAlloc] would.
func (g *Grant) TryCharge(size int) bool {
	g.pool.mu.Lock()
	defer g.pool.mu.Unlock()
	if !g.try(size) {
		return false
	}
	g.count(int64(size))
	return true
}

// WaitForMemory is for a holder that cannot spill after TryAlloc or TryCharge
// refused. It waits until that request is worth trying again, or fails with [ErrOutOfMemory].
func (g *Grant) WaitForMemory() error {
	g.pool.mu.Lock()
	defer g.pool.mu.Unlock()
	return g.require(request{size: g.refused - g.held, spare: true})
}

// Alloc returns size bytes, waiting for other tasks if they hold part of this
// one's share. Past that share it fails with [ErrOutOfMemory].
func (g *Grant) Alloc(size int) ([]byte, error) {
	g.pool.mu.Lock()
	defer g.pool.mu.Unlock()
	if err := g.require(request{size: int64(size)}); err != nil {
		return nil, err
	}
	return g.take(size), nil
}

// Force returns size bytes at once, even past the budget. It is for the few
// buffers without which a task cannot spill, and for one oversized record.
func (g *Grant) Force(size int) []byte {
	g.pool.mu.Lock()
	defer g.pool.mu.Unlock()
	return g.take(size)
}

// Charge counts memory on Go's heap against the budget, or takes it off again
// if size is negative.
func (g *Grant) Charge(size int64) {
	g.pool.mu.Lock()
	defer g.pool.mu.Unlock()
	g.count(size)
}

// Free gives back a buffer of this grant's, which may have been shortened but
// must start where it did. It ignores nil.
func (g *Grant) Free(buf []byte) {
	if cap(buf) == 0 {
		return
	}
	g.pool.mu.Lock()
	defer g.pool.mu.Unlock()
	start := unsafe.SliceData(buf)
	size, ok := g.live[start]
	if !ok {
		panic("memory: freed a buffer that the grant does not hold")
	}
	delete(g.live, start)
	g.pool.arena.release(start, size)
	g.count(-int64(size))
}

// Held is how much the grant holds now.
func (g *Grant) Held() int64 {
	g.pool.mu.Lock()
	defer g.pool.mu.Unlock()
	return g.held
}

// Share is how much the grant may hold when every slot is busy.
func (g *Grant) Share() int64 {
	if !g.isTask {
		return g.limit
	}
	g.pool.mu.Lock()
	defer g.pool.mu.Unlock()
	return g.pool.shareOf(g.pool.slots)
}

// Close frees all that the grant still holds. A second call does nothing.
func (g *Grant) Close() {
	g.pool.mu.Lock()
	defer g.pool.mu.Unlock()
	if g.live == nil {
		return
	}
	g.pool.arena.releaseAll(g.live)
	g.live = nil
	if g.isTask {
		g.pool.tasks--
	}
	g.count(-g.held)
}

func (g *Grant) most() int64 {
	switch {
	case !g.isTask:
		return g.limit
	case g.pool.policy == Static:
		return g.pool.shareOf(g.pool.slots)
	default:
		return g.pool.shareOf(g.pool.tasks)
	}
}

type request struct {
	size     int64
	spare    bool // leave room for Force
	canSpill bool // wait only while under half of the share
}

func (g *Grant) try(size int) bool {
	if g.admit(request{size: int64(size), spare: true, canSpill: true}) {
		return true
	}
	g.refused = g.held + int64(size)
	return false
}

func (g *Grant) require(r request) error {
	switch {
	case g.admit(r):
		return nil
	case g.ctx.Err() != nil:
		return context.Cause(g.ctx)
	}
	return fmt.Errorf("%w: a task holds %d bytes of its %d and needs %d more", ErrOutOfMemory, g.held, g.most(), r.size)
}

// admit reports whether the request can be met, after waiting if other tasks
// hold more than their share.
func (g *Grant) admit(r request) bool {
	p := g.pool
	if !g.isTask {
		return g.held+r.size <= g.limit && p.used+r.size <= p.limit
	}
	for {
		most, free := g.most(), p.free()
		if r.spare {
			most, free = most-most/8, free-p.shareOf(1)/8
		}
		switch {
		case g.held+r.size > most:
			return false
		case r.size <= free, p.policy == Static: // a static share does not depend on other tasks
			return true
		case r.canSpill && g.held+r.size > g.most()/2, g.ctx.Err() != nil, g.held == p.used-p.reserved:
			return false
		}
		p.wait(g.ctx)
	}
}

func (g *Grant) take(size int) []byte {
	if size == 0 {
		return []byte{}
	}
	buf := g.pool.arena.take(size)
	g.live[unsafe.SliceData(buf)] = size
	g.count(int64(size))
	return buf
}

func (g *Grant) count(delta int64) {
	p := g.pool
	g.held += delta
	p.used += delta
	if !g.isTask {
		p.reserved += delta
	}
	p.peak = max(p.peak, p.used)
	p.changed.Broadcast()
}
