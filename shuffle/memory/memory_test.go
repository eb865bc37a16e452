package memory

import (
	"bytes"
	"context"
	"errors"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/shufflebench/shufflebench/internal/testseed"
)

const kib = 1 << 10

func newTestPool(t *testing.T, limit int64, policy Policy, slots int) *Pool {
	p := NewPool(limit, policy, slots)
	t.Cleanup(func() {
		if err := p.Close(); err != nil {
			t.Error(err)
		}
	})
	return p
}

func fill(g *Grant) int64 {
	for g.TryAlloc(kib) != nil {
		continue
	}
	return g.Held()
}

func TestShares(t *testing.T) {
	for _, c := range []struct {
		policy       Policy
		tasks        int
		reserved     int
		wantKiBSpill int64
	}{{Pooled, 1, 0, 896}, {Pooled, 2, 0, 448}, {Static, 1, 0, 224}, {Pooled, 2, 512 * kib, 224}} {
		p := newTestPool(t, 1024*kib, c.policy, 4)
		p.Reserve(p.Limit()).TryAlloc(c.reserved)
		for range c.tasks - 1 {
			p.Task(t.Context())
		}
		if got := fill(p.Task(t.Context())); got != c.wantKiBSpill*kib {
			t.Errorf("%+v: refused at %d KiB", c, got/kib)
		}
	}
}

func TestAllocFailsPastTheShare(t *testing.T) {
	g := newTestPool(t, 64*kib, Pooled, 1).Task(t.Context())
	if _, err := g.Alloc(64 * kib); err != nil {
		t.Fatal(err)
	}
	if _, err := g.Alloc(1); !errors.Is(err, ErrOutOfMemory) {
		t.Errorf("Alloc: %v", err)
	}
	if g.TryAlloc(1) != nil || !errors.Is(g.WaitForMemory(), ErrOutOfMemory) {
		t.Error("a full grant took more")
	}
}

func TestLateTasksWaitForTheirShare(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newTestPool(t, 1024*kib, Pooled, 8)
		first := p.Task(t.Context())
		fill(first)
		var late sync.WaitGroup
		grants := make([]*Grant, 7)
		for i := range grants {
			grants[i] = p.Task(t.Context())
		}
		for _, g := range grants {
			late.Go(func() {
				if held := fill(g); held < p.Limit()/16 {
					t.Errorf("a task had to spill at %d bytes", held)
				}
				g.Close()
			})
		}
		synctest.Wait()
		if first.TryAlloc(1) != nil {
			t.Error("the first task grew past its share")
		}
		first.Close()
		late.Wait()
		if p.Used() != 0 || p.Peak() > p.Limit() {
			t.Errorf("%d bytes still used, after a peak of %d", p.Used(), p.Peak())
		}
	})
}

func TestCancelEndsAWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newTestPool(t, 64*kib, Pooled, 2)
		fill(p.Task(t.Context()))
		ctx, cancel := context.WithCancel(t.Context())
		go func() {
			synctest.Wait()
			cancel()
		}()
		if _, err := p.Task(ctx).Alloc(16 * kib); !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
	})
}

func TestBuffersNeverOverlap(t *testing.T) {
	p := newTestPool(t, 4<<20, Pooled, 1)
	g, rng := p.Task(t.Context()), testseed.Rand(t)
	held := make([][]byte, 16)
	for range 1000 {
		i := rng.IntN(len(held))
		if bytes.Count(held[i], []byte{byte(i + 1)}) != len(held[i]) {
			t.Fatalf("buffer %d was overwritten, or given back to the system", i)
		}
		g.Free(held[i])
		held[i] = g.Force(rng.IntN(1 << rng.IntN(23)))
		copy(held[i], bytes.Repeat([]byte{byte(i + 1)}, len(held[i])))
	}
	g.Close()
	for _, r := range p.arena.regions {
		if len(r.free) != 1 || r.free[0] != (span{0, len(r.bytes)}) {
			t.Errorf("free spans did not join up: %v", r.free)
		}
	}
}

func TestFreePagesPastTheBudgetGoBack(t *testing.T) {
	p := newTestPool(t, 4<<20, Pooled, 1)
	g := p.Task(t.Context())
	large := g.Force(8 * hugePage)
	clear(large)
	g.Force(1) // keeps the next buffer from starting in the same pages
	g.Free(large)
	clear(g.Force(9 * hugePage))
	if got := p.arena.resident / hugePage; got != 10 {
		t.Errorf("%d pages are resident, where 10 are in use", got)
	}
}
