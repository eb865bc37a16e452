package eventloop

import (
	"net"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/shufflebench/shufflebench/impls/internal/wire"
)

// A transform stands between the protocol and a socket: plain text or TLS.
// It takes every write whole and buffers what the socket does not, because
// a TLS record cannot be half written. No method blocks. Only read and unread
// may run beside the others.
type transform interface {
	// read is a [wire.ReadFunc].
	read(p, spill []byte) (int, error)
	// unread reports whether it may hold bytes that the poller cannot see.
	unread() bool
	write(buffers [][]byte) error
	// flush writes some of the backlog.
	flush() error
	backlog() int
}

type plainText struct {
	fd      int
	pending []byte
}

func (t *plainText) read(p, spill []byte) (int, error) { return wire.ReadSocket(t.fd, p, spill) }

func (t *plainText) unread() bool { return false }

func (t *plainText) write(buffers [][]byte) (err error) {
	written := 0
	if len(t.pending) == 0 {
		if written, err = wire.WriteSocket(t.fd, buffers...); err != nil {
			return err
		}
	}
	for _, p := range buffers {
		skip := min(written, len(p))
		t.pending, written = append(t.pending, p[skip:]...), written-skip
	}
	return nil
}

func (t *plainText) flush() error {
	if len(t.pending) == 0 {
		return nil
	}
	n, err := wire.WriteSocket(t.fd, t.pending)
	t.pending = append(t.pending[:0], t.pending[n:]...)
	return err
}

func (t *plainText) backlog() int { return len(t.pending) }

// A Socket is one connection of a loop. Any goroutine may write it or shut it
// down. Only the loop reads or closes it, so its number is never used once free.
type Socket struct {
	fd      int
	poller  *poller
	handler Handler

	mu        sync.Mutex
	transform transform
	watched   bool // for room to write
	closed    bool
}

func (s *Socket) handle(readable bool) error {
	s.mu.Lock()
	err := s.transform.flush()
	s.mu.Unlock()
	if err != nil {
		return err
	}
	more, err := s.handler.Ready(s, readable || s.transform.unread())
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	// Room to write is the event that brings the loop back for unread bytes.
	return s.watch(more || s.transform.unread())
}

func (s *Socket) Read(p, spill []byte) (int, error) { return s.transform.read(p, spill) }

func (s *Socket) Write(buffers ...[]byte) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return net.ErrClosed
	}
	if err := s.transform.write(buffers); err != nil {
		return err
	}
	return s.watch(s.watched)
}

func (s *Socket) Backlogged() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.transform.backlog() > 0
}

func (s *Socket) watch(more bool) error {
	want := more || s.transform.backlog() > 0
	if want == s.watched {
		return nil
	}
	s.watched = want
	return s.poller.watchWrites(s.fd, want)
}

// Shutdown makes the loop find the socket at its end.
func (s *Socket) Shutdown() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.closed {
		_ = unix.Shutdown(s.fd, unix.SHUT_RDWR) // it fails only on a socket that has already ended
	}
}

func (s *Socket) close(cause error) {
	s.mu.Lock()
	s.closed = true
	s.poller.remove(s.fd)
	_ = unix.Close(s.fd) // the cause is the error to report
	s.mu.Unlock()
	s.handler.Closed(cause)
}
