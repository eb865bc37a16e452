package eventloop

import (
	"errors"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/shufflebench/shufflebench/impls/internal/wire"
	"github.com/shufflebench/shufflebench/internal/transport"
)

// encrypted runs TLS over a socket that never blocks.
type encrypted struct {
	conn    *transport.SecureConn
	records records
	drained bool // the last read emptied TLS's buffers
}

func newEncrypted(fd int, conn *transport.SecureConn) *encrypted {
	t := &encrypted{conn: conn, records: records{socket: plainText{fd: fd}}}
	conn.Divert(&t.records)
	return t
}

func (t *encrypted) read(p, spill []byte) (int, error) {
	if len(p) == 0 {
		p = spill
	}
	n, err := t.conn.Read(p)
	t.drained = errors.Is(err, unix.EAGAIN)
	switch {
	case n > 0:
		return n, nil // an error that lasts comes again
	case t.drained:
		return 0, wire.ErrWouldBlock
	}
	return 0, err
}

func (t *encrypted) unread() bool { return !t.drained }

func (t *encrypted) write(buffers [][]byte) error {
	for _, p := range buffers {
		if _, err := t.conn.Write(p); err != nil {
			return err
		}
	}
	return t.flush()
}

func (t *encrypted) flush() error {
	t.records.mu.Lock()
	defer t.records.mu.Unlock()
	return t.records.socket.flush()
}

func (t *encrypted) backlog() int {
	t.records.mu.Lock()
	defer t.records.mu.Unlock()
	return t.records.socket.backlog()
}

// records is the socket as TLS sees it. It has a lock of its own, since a read
// may write an alert.
type records struct {
	mu     sync.Mutex
	socket plainText
}

func (r *records) Read(p []byte) (int, error) {
	n, err := r.socket.read(p, nil)
	if errors.Is(err, wire.ErrWouldBlock) {
		return 0, unix.EAGAIN // temporary, so TLS keeps the part of a record that it has
	}
	return n, err
}

func (r *records) Write(p []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.socket.pending = append(r.socket.pending, p...)
	return len(p), nil
}
