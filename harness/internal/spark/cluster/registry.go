package cluster

import (
	"net"
	"slices"
	"sync"
	"time"

	"github.com/shufflebench/shufflebench/harness/internal/peer/spark"
	"github.com/shufflebench/shufflebench/internal/transport"
)

// A registered is the driver's record of an executor that has connected.
type registered struct {
	registration
	conn net.Conn

	// These are filled in as its attempt goes on.
	inputBytes int64
	exit       spark.Exit
}

// A registry collects the executors of a stage as they connect. Each names its attempt,
// and the first to name a later one makes the registry drop those of the attempt before.
type registry struct {
	// complete yields the executors of an attempt, in order of task, once all have registered.
	complete chan []*registered

	mu      sync.Mutex
	attempt int
	byTask  []*registered
}

// newRegistry serves the listener until the group is closed, which closes every connection.
func newRegistry(group *transport.Group, listener net.Listener, tasks int) *registry {
	r := &registry{complete: make(chan []*registered, 1), byTask: make([]*registered, tasks)}
	group.Serve(listener, func(conn net.Conn) {
		if r.register(conn) { // an executor that is refused sees its connection close, and exits
			<-group.Context().Done()
		}
	})
	return r
}

func (r *registry) register(conn net.Conn) bool {
	e := &registered{conn: conn}
	if conn.SetReadDeadline(time.Now().Add(registrationTimeout)) != nil || receive(conn, &e.registration) != nil || conn.SetReadDeadline(time.Time{}) != nil {
		return false
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if e.Attempt > r.attempt {
		disconnect(r.byTask)
		select {
		case <-r.complete:
		default:
		}
		r.attempt, r.byTask = e.Attempt, make([]*registered, len(r.byTask))
	}
	if e.Attempt < r.attempt || e.Task < 0 || e.Task >= len(r.byTask) || r.byTask[e.Task] != nil {
		return false
	}
	if r.byTask[e.Task] = e; !slices.Contains(r.byTask, nil) {
		r.complete <- r.byTask
	}
	return true
}

func disconnect(executors []*registered) {
	for _, e := range executors {
		if e != nil {
			_ = e.conn.Close() // it may be closed already
		}
	}
}

// orderByCachedParts numbers executors so that most get a part of the input that their machine already has.
func orderByCachedParts(executors []*registered) []*registered {
	numbered := make([]*registered, len(executors))
	// Those with the least choice go first.
	waiting := slices.SortedStableFunc(slices.Values(executors), func(a, b *registered) int { return len(a.Cached) - len(b.Cached) })
	waiting = slices.DeleteFunc(waiting, func(e *registered) bool {
		at := slices.IndexFunc(e.Cached, func(n int) bool { return n >= 0 && n < len(numbered) && numbered[n] == nil })
		if at >= 0 {
			numbered[e.Cached[at]] = e
		}
		return at >= 0
	})
	for _, e := range waiting {
		numbered[slices.Index(numbered, nil)] = e
	}
	return numbered
}
