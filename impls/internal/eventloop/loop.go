// Package eventloop drives many non-blocking sockets from one goroutine, with epoll or kqueue.
//
// [Start] a [Loop], and give it connections with [Loop.Adopt]. The loop calls each one's
// [Handler] whenever its [Socket] can be read or written.
package eventloop

import (
	"cmp"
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

// A Handler is a socket's protocol. It moves some bytes without blocking, and reports
// whether it has more to write. The loop calls it for as long as the socket can be read,
// or else written; a broken one counts as readable. An error closes the socket.
type Handler func(s *Socket, readable bool) (more bool, err error)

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
	var err error
	for err == nil {
		err = l.poller.wait(l.dispatch)
	}
	l.mu.Lock()
	sockets := l.sockets
	l.sockets = nil
	l.mu.Unlock()
	for _, s := range sockets {
		s.close(err)
	}
}

func (l *Loop) dispatch(fd int, readable bool) {
	l.mu.Lock()
	s := l.sockets[fd]
	l.mu.Unlock()
	if s == nil {
		return
	}
	if err := s.handle(readable); err != nil {
		l.mu.Lock()
		delete(l.sockets, fd)
		l.mu.Unlock()
		s.close(err)
	}
}

// Adopt moves a connection's socket from Go's poller to the loop, and closes conn.
// The loop calls onClose once, after it has closed the socket.
func (l *Loop) Adopt(conn net.Conn, h Handler, onClose func(cause error)) (_ *Socket, err error) {
	defer func() { _ = conn.Close() }() // the socket lives on in a second descriptor
	s := &Socket{poller: l.poller, handler: h, onClose: onClose}
	if s.secure, _ = conn.(*transport.SecureConn); s.secure != nil {
		conn = s.secure.Divert(records{s})
		s.unread = true // the handshake may have read past its own end
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.sockets == nil {
		return nil, net.ErrClosed
	}
	if s.fd, err = duplicate(conn); err != nil {
		return nil, err
	}
	if err := cmp.Or(l.poller.add(s.fd), s.watch(s.unread)); err != nil {
		s.close(err)
		return nil, err
	}
	l.sockets[s.fd] = s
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
