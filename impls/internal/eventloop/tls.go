package eventloop

import (
	"errors"

	"golang.org/x/sys/unix"

	"github.com/shufflebench/shufflebench/impls/internal/wire"
)

func (s *Socket) readTLS(p []byte) (int, error) {
	n, err := s.secure.Read(p)
	s.unread = !errors.Is(err, unix.EAGAIN)
	switch {
	case n > 0:
		return n, nil // TLS returns a lasting error again at the next read
	case !s.unread:
		return 0, wire.ErrWouldBlock
	}
	return 0, err
}

// writeTLS must not hold s.mu, which TLS takes through [records.Write].
func (s *Socket) writeTLS(buffers [][]byte) error {
	for _, p := range buffers {
		if _, err := s.secure.Write(p); err != nil {
			return err
		}
	}
	return s.flush()
}

// records is the socket as TLS sees it.
type records struct{ socket *Socket }

func (r records) Read(p []byte) (int, error) {
	n, err := wire.ReadSocket(r.socket.fd, p, nil)
	if errors.Is(err, wire.ErrWouldBlock) {
		return 0, unix.EAGAIN // temporary, so TLS keeps the part of a record that it has
	}
	return n, err
}

// Write only buffers, because TLS cannot resume a record that was partly written.
func (r records) Write(p []byte) (int, error) {
	r.socket.mu.Lock()
	defer r.socket.mu.Unlock()
	r.socket.pending = append(r.socket.pending, p...)
	return len(p), nil
}
