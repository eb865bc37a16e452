package shuffle

import (
	"context"
	"iter"
	"slices"
	"sync"
)

// A Tracker is one executor's copy of the map statuses that the engine has
// accepted. The zero value is empty.
type Tracker struct {
	mu       sync.Mutex
	arrivals []MapStatus
	byMap    []MapStatus // built on demand; nil after an arrival
	arrived  chan struct{}
}

// Publish adds statuses. One replaces an earlier attempt at the same map.
func (t *Tracker) Publish(statuses ...MapStatus) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.arrivals = append(t.arrivals, statuses...)
	t.byMap = nil
	if t.arrived != nil {
		close(t.arrived)
		t.arrived = nil
	}
}

// Statuses lists the finished maps in order. By the time of a reduce task,
// that is all of them. The caller must not change the result.
func (t *Tracker) Statuses() []MapStatus {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.byMap == nil {
		latestFirst := slices.Clone(t.arrivals)
		slices.Reverse(latestFirst)
		slices.SortStableFunc(latestFirst, func(a, b MapStatus) int { return a.Map - b.Map })
		t.byMap = slices.CompactFunc(latestFirst, func(a, b MapStatus) bool { return a.Map == b.Map })
	}
	return t.byMap
}

// Watch yields the statuses so far and then new ones as they come, several at
// a time, until the context ends. The caller must not change them.
func (t *Tracker) Watch(ctx context.Context) iter.Seq[[]MapStatus] {
	return func(yield func([]MapStatus) bool) {
		for seen := 0; ctx.Err() == nil; {
			fresh, arrived := t.since(seen)
			seen += len(fresh)
			if len(fresh) > 0 && !yield(fresh) {
				return
			}
			select {
			case <-arrived:
			case <-ctx.Done():
			}
		}
	}
}

func (t *Tracker) since(seen int) ([]MapStatus, <-chan struct{}) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.arrived == nil {
		t.arrived = make(chan struct{})
	}
	return slices.Clip(t.arrivals[seen:]), t.arrived
}
