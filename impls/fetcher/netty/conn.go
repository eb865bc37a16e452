package netty

import (
	"context"
	"errors"
	"io"
	"net"
	"sync"
	"syscall"

	"github.com/shufflebench/shufflebench/impls/internal/wire"
	"github.com/shufflebench/shufflebench/internal/transport"
)

// drive is a [wire.Client]'s Drive. It reads the connection on the calling goroutine.
func (f *fetcher) drive(ctx context.Context, conn net.Conn, mux *wire.Mux) error {
	defer transport.CloseWith(ctx, conn)()
	raw := wire.Descriptor(conn)
	out := &outbox{raw: raw, wake: make(chan struct{}, 1)}
	f.Group.Go(func() { mux.Fail(out.flushTo(ctx, conn)) })
	mux.Connected(out.write)
	if raw == nil {
		return readCopying(conn, mux)
	}
	return readDirect(raw, mux)
}

// readDirect reads from the socket straight into the reducers' pipes.
func readDirect(raw syscall.RawConn, mux *wire.Mux) error {
	var socket int
	var stepErr error
	read := func(p, overflow []byte) (int, error) { return wire.ReadSocket(socket, p, overflow) }
	step := func(fd uintptr) bool {
		socket = int(fd)
		stepErr = mux.Step(read, true)
		return !errors.Is(stepErr, wire.ErrWouldBlock)
	}
	for stepErr == nil {
		if err := raw.Read(step); err != nil {
			return err
		}
	}
	return stepErr
}

// readCopying reads into the mux's own buffer. A read straight into a pipe could
// block, and the pipe's reducer could not close its fetch until it returned.
func readCopying(conn net.Conn, mux *wire.Mux) error {
	read := func(p, _ []byte) (int, error) { return io.ReadAtLeast(conn, p, 1) }
	for {
		if err := mux.Step(read, false); err != nil {
			return err
		}
	}
}

// An outbox writes a connection without blocking its callers. They write to the
// socket themselves, and leave to a background goroutine only what would block.
type outbox struct {
	raw  syscall.RawConn // nil if there is no descriptor
	wake chan struct{}

	mu      sync.Mutex
	pending []byte // what the goroutine is writing, and what waits behind it
}

func (o *outbox) write(message []byte) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.raw != nil && len(o.pending) == 0 {
		// After an error the message is queued, and flushTo meets the error again.
		_ = o.raw.Control(func(fd uintptr) {
			n, _ := wire.WriteSocket(int(fd), message)
			message = message[n:]
		})
	}
	if len(message) > 0 {
		o.pending = append(o.pending, message...)
		wire.Signal(o.wake)
	}
}

// flushTo writes pending bytes until the connection ends, and returns why.
func (o *outbox) flushTo(ctx context.Context, conn net.Conn) error {
	for {
		select {
		case <-o.wake:
		case <-ctx.Done():
			return net.ErrClosed
		}
		o.mu.Lock()
		batch := o.pending
		o.mu.Unlock()
		if _, err := conn.Write(batch); err != nil {
			return err
		}
		o.mu.Lock()
		o.pending = o.pending[len(batch):]
		o.mu.Unlock()
	}
}
