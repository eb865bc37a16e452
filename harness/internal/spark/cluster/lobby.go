package cluster

import (
	"net"
	"slices"
	"sync"
	"time"
)

// A member is an executor that has reached the driver.
type member struct {
	hello
	conn net.Conn
}

// A lobby gathers the executors of each attempt at a stage. Spark says who
// belongs to which: the first of a later attempt ends the one before.
type lobby struct {
	// teams yields the members of an attempt, in order of task, once all have come.
	teams    chan []*member
	listener net.Listener
	running  sync.WaitGroup

	mu      sync.Mutex
	attempt int
	seats   []*member // by task
	conns   []net.Conn
	closed  bool
}

func newLobby(listener net.Listener, size int) *lobby {
	l := &lobby{teams: make(chan []*member, 1), listener: listener, seats: make([]*member, size)}
	l.running.Go(func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			l.running.Go(func() {
				if !l.admit(conn) {
					_ = conn.Close() // the executor sees that, and exits
				}
			})
		}
	})
	return l
}

func (l *lobby) admit(conn net.Conn) bool {
	l.mu.Lock()
	l.conns = append(l.conns, conn)
	closed := l.closed
	l.mu.Unlock()
	m := &member{conn: conn}
	if closed || conn.SetReadDeadline(time.Now().Add(helloTimeout)) != nil || receive(conn, &m.hello) != nil || conn.SetReadDeadline(time.Time{}) != nil {
		return false
	}

	l.mu.Lock()
	defer l.mu.Unlock()
	if m.Attempt > l.attempt {
		hangUp(l.seats)
		select {
		case <-l.teams:
		default:
		}
		l.attempt, l.seats = m.Attempt, make([]*member, len(l.seats))
	}
	if m.Attempt < l.attempt || m.Task < 0 || m.Task >= len(l.seats) || l.seats[m.Task] != nil {
		return false
	}
	if l.seats[m.Task] = m; !slices.Contains(l.seats, nil) {
		l.teams <- l.seats
	}
	return true
}

// close hangs up on everyone.
func (l *lobby) close() {
	_ = l.listener.Close() // it cannot fail
	l.mu.Lock()
	l.closed = true
	for _, conn := range l.conns {
		_ = conn.Close() // it may be closed already
	}
	l.mu.Unlock()
	l.running.Wait()
}

func hangUp(team []*member) {
	for _, m := range team {
		if m != nil {
			_ = m.conn.Close() // it may be closed already
		}
	}
}

// byPartsHeld numbers a team's executors so that most already hold their input.
func byPartsHeld(team []*member) []*member {
	numbered := make([]*member, len(team))
	// Those with the least choice go first.
	waiting := slices.SortedStableFunc(slices.Values(team), func(a, b *member) int { return len(a.Held) - len(b.Held) })
	waiting = slices.DeleteFunc(waiting, func(m *member) bool {
		at := slices.IndexFunc(m.Held, func(e int) bool { return e >= 0 && e < len(team) && numbered[e] == nil })
		if at >= 0 {
			numbered[m.Held[at]] = m
		}
		return at >= 0
	})
	for _, m := range waiting {
		numbered[slices.Index(numbered, nil)] = m
	}
	return numbered
}
