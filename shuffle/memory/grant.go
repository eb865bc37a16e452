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
	held   int64
	live   map[*byte]int
	closed bool
}

// TryAlloc returns size bytes, or nil if the holder should spill instead.
func (g *Grant) TryAlloc(size int) []byte {
	g.pool.mu.Lock()
	defer g.pool.mu.Unlock()
	if !g.admit(size, 2) {
		return nil
	}
	return g.take(size)
}

// Alloc returns size bytes, waiting for other tasks if they hold part of this
// one's share. Past that share it fails with [ErrOutOfMemory].
func (g *Grant) Alloc(size int) ([]byte, error) {
	g.pool.mu.Lock()
	defer g.pool.mu.Unlock()
	if g.admit(size, 1) {
		return g.take(size), nil
	}
	if g.ctx.Err() != nil {
		return nil, context.Cause(g.ctx)
	}
	return nil, fmt.Errorf("%w: a task holds %d bytes of its %d and needs %d more", ErrOutOfMemory, g.held, g.most(), size)
}

// Force returns size bytes at once, even past the budget. It is for the few
// buffers without which a task cannot spill, and for one outsized record.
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
	if g.closed {
		return
	}
	g.closed = true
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

// admit reports whether the grant may take size more bytes. It waits for them
// while the task would hold no more than 1/patience of its share.
func (g *Grant) admit(size int, patience int64) bool {
	p, more := g.pool, int64(size)
	for g.held+more <= g.most() {
		if !g.isTask {
			return p.used+more <= p.limit
		}
		if more <= p.free() {
			return true
		}
		if g.held+more > g.most()/patience || g.ctx.Err() != nil {
			break
		}
		p.wait(g.ctx)
	}
	return false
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

// View presents a buffer from a grant as a slice of T, which must hold no pointers.
func View[T any](buf []byte) []T {
	var zero T
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(buf))), len(buf)/int(unsafe.Sizeof(zero)))
}
