package cluster

import (
	"context"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/shufflebench/shufflebench/harness/internal/peer/spark"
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
	// close stops listening, and closes every connection.
	close func()

	mu      sync.Mutex
	attempt int
	byTask  []*registered
}

func newRegistry(listener net.Listener, tasks int) *registry {
	var running sync.WaitGroup
	open, cancel := context.WithCancel(context.Background())
	r := &registry{complete: make(chan []*registered, 1), byTask: make([]*registered, tasks), close: func() {
		_ = listener.Close() // it cannot fail
		cancel()
		running.Wait()
	}}
	running.Go(func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			context.AfterFunc(open, func() { _ = conn.Close() }) // it may be closed already
			running.Go(func() {
				if !r.register(conn) {
					_ = conn.Close() // the executor sees that, and exits
				}
			})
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
