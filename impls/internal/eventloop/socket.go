package eventloop

import (
	"cmp"
	"errors"
	"net"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/shufflebench/shufflebench/impls/internal/wire"
	"github.com/shufflebench/shufflebench/internal/transport"
)

// A Socket is one connection of a loop. Any goroutine may shut it down, and one at
// a time may write it. Only the loop reads or closes it, so its descriptor is never
// used after it has been closed. No method blocks.
type Socket struct {
	fd      int
	poller  *poller
	handler Handler
	onClose func(cause error)
	secure  *transport.SecureConn // nil in plain text
	// unread says that TLS may have buffered bytes, which the poller cannot see.
	unread bool

	mu      sync.Mutex
	pending []byte // written, but not yet taken by the kernel
	watched bool   // for room to write
	closed  bool
}

func (s *Socket) handle(readable bool) error {
	if err := s.Write(); err != nil {
		return err
	}
	more, err := s.handler(s, readable || s.unread)
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	// Unread bytes raise no event. Watching for room to write brings the loop back to them.
	return s.watch(more || s.unread)
}

// Read is a [wire.ReadFunc].
func (s *Socket) Read(p, overflow []byte) (int, error) {
	if s.secure == nil {
		return wire.ReadSocket(s.fd, p, overflow)
	}
	n, err := s.secure.Read(p)
	s.unread = !errors.Is(err, wire.ErrWouldBlock)
	if n > 0 {
		return n, nil // TLS returns a lasting error again at the next read
	}
	return 0, err
}

// Write sends what is pending and then the buffers, and keeps a copy of what the
// kernel has no room for.
func (s *Socket) Write(buffers ...[]byte) error {
	if s.secure != nil {
		// TLS takes s.mu, and adds its records to what is pending.
		for _, p := range buffers {
			if _, err := s.secure.Write(p); err != nil {
				return err
			}
		}
		buffers = nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return net.ErrClosed
	}
	if len(s.pending) > 0 {
		buffers, s.pending = append([][]byte{s.pending}, buffers...), s.pending[:0]
	}
	if len(buffers) == 0 {
		return nil
	}
	written, err := wire.WriteSocket(s.fd, buffers...)
	for _, p := range buffers {
		skip := min(written, len(p))
		s.pending, written = append(s.pending, p[skip:]...), written-skip
	}
	return cmp.Or(err, s.watch(s.watched))
}

// Backlogged reports whether earlier writes are still waiting for room.
func (s *Socket) Backlogged() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.pending) > 0
}

// watch asks for an event when there is room to write, if more is set or bytes are pending.
func (s *Socket) watch(more bool) error {
	want := more || len(s.pending) > 0
	if want == s.watched {
		return nil
	}
	s.watched = want
	return s.poller.watchWrites(s.fd, want)
}

// Shutdown ends the connection. The loop then reads an end of file, and closes the socket.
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
	s.onClose(cause)
}

// records is the socket as TLS sees it.
type records struct{ socket *Socket }

func (r records) Read(p []byte) (int, error) { return wire.ReadSocket(r.socket.fd, p, nil) }

// Write only buffers, because TLS cannot resume a record that was partly written.
func (r records) Write(p []byte) (int, error) {
	r.socket.mu.Lock()
	defer r.socket.mu.Unlock()
	r.socket.pending = append(r.socket.pending, p...)
	return len(p), nil
}
