// Package eventloop drives many non-blocking sockets from one goroutine, with epoll or kqueue.
//
// [Start] a [Loop], and give it connections with [Loop.Adopt]. The loop calls each one's
// [Handler] whenever its [Socket] can be read or written.
package eventloop

import (
	"errors"
	"fmt"
	"net"
	"os"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/shufflebench/shufflebench/impls/internal/wire"
	"github.com/shufflebench/shufflebench/internal/transport"
)

const maxEvents = 64

// An event says that a socket can be read, or else written. A broken one counts
// as readable. Events repeat for as long as they are true.
type event struct {
	fd       int
	readable bool
}

// A Handler is a socket's protocol. Only the loop calls it.
type Handler interface {
	// Ready moves some bytes without blocking, and reports whether it has more to write.
	Ready(s *Socket, readable bool) (more bool, err error)
	// Closed is called once, after the loop has closed the socket.
	Closed(cause error)
}

// A Loop is one goroutine that drives many sockets.
type Loop struct {
	poller *poller
	done   chan struct{}
	Close  func() error // ends the loop and closes its sockets

	mu      sync.Mutex
	sockets map[int]*Socket // nil once the loop has ended
}

// Start starts a loop with no sockets.
func Start() (*Loop, error) {
	p, err := newPoller()
	if err != nil {
		return nil, fmt.Errorf("start nio's loop: %w", err)
	}
	l := &Loop{poller: p, done: make(chan struct{}), sockets: map[int]*Socket{}}
	l.Close = sync.OnceValue(func() error {
		if err := p.interrupt(); err != nil {
			return err
		}
		<-l.done
		return p.close()
	})
	go l.run()
	return l, nil
}

func (l *Loop) run() {
	defer close(l.done)
	var events []event
	var err error
	for err == nil {
		events, err = l.poller.wait(events[:0])
		for _, e := range events {
			l.dispatch(e)
		}
	}
	l.mu.Lock()
	sockets := l.sockets
	l.sockets = nil
	l.mu.Unlock()
	for _, s := range sockets {
		s.close(err)
	}
}

func (l *Loop) dispatch(e event) {
	l.mu.Lock()
	s := l.sockets[e.fd]
	l.mu.Unlock()
	if s == nil {
		return
	}
	if err := s.handle(e.readable); err != nil {
		l.mu.Lock()
		delete(l.sockets, e.fd)
		l.mu.Unlock()
		s.close(err)
	}
}

// Adopt moves a connection's socket from Go's poller to the loop, and closes conn.
func (l *Loop) Adopt(conn net.Conn, h Handler) (*Socket, error) {
	secure, _ := conn.(*transport.SecureConn)
	if secure != nil {
		conn = secure.Socket()
	}
	fd, err := duplicate(conn)
	_ = conn.Close() // the socket lives on in fd
	if err != nil {
		return nil, err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	err = net.ErrClosed
	if l.sockets != nil {
		err = l.poller.add(fd)
	}
	if err != nil {
		return nil, errors.Join(err, unix.Close(fd))
	}
	s := &Socket{fd: fd, poller: l.poller, handler: h, secure: secure}
	if secure != nil {
		secure.Divert(records{s})
		s.unread = true // the handshake may have read past its own end
	}
	if err := s.watch(s.unread); err != nil {
		l.poller.remove(fd)
		return nil, errors.Join(err, unix.Close(fd))
	}
	l.sockets[fd] = s
	return s, nil
}

// duplicate returns a second descriptor, non-blocking as all of Go's sockets are.
func duplicate(conn net.Conn) (fd int, err error) {
	raw := wire.Descriptor(conn)
	if raw == nil {
		return 0, fmt.Errorf("nio needs a socket, and a %T has no descriptor: use another fetcher", conn)
	}
	controlErr := raw.Control(func(original uintptr) { fd, err = unix.FcntlInt(original, unix.F_DUPFD_CLOEXEC, 0) })
	return fd, errors.Join(controlErr, os.NewSyscallError("fcntl", err))
}
