package netty

import (
	"context"
	"errors"
	"io"
	"net"
	"sync"
	"syscall"

	"github.com/shufflebench/shufflebench/impls/internal/wire"
)

// A line is the client's end of one connection. One goroutine reads it. Senders
// write it themselves, and leave to a second goroutine only what would block.
type line struct {
	mux    *wire.Mux
	hangup context.CancelFunc
	wake   chan struct{}

	mu     sync.Mutex
	raw    syscall.RawConn // nil until connected, or if there is no descriptor
	outbox []byte          // what is being written, and what waits behind it
}

func (f *fetcher) connect(peer int, mux *wire.Mux) wire.Line {
	ctx, cancel := context.WithCancel(f.group.Context())
	l := &line{mux: mux, hangup: cancel, wake: make(chan struct{}, 1)}
	started := f.group.Go(func() {
		defer cancel()
		conn, err := f.Host.Network.Dial(ctx, peer, name)
		if err != nil {
			mux.Fail(err)
			return
		}
		defer wire.CloseWith(ctx, conn)()
		raw := wire.Descriptor(conn)
		l.mu.Lock()
		l.raw = raw
		l.mu.Unlock()
		f.group.Go(func() { l.write(ctx, conn) })
		if raw == nil {
			mux.Fail(l.readCopying(conn))
		} else {
			mux.Fail(l.readDirect(raw))
		}
	})
	if !started {
		mux.Fail(net.ErrClosed)
	}
	return l
}

// readDirect reads from the socket straight into the reducers' pipes.
func (l *line) readDirect(raw syscall.RawConn) error {
	var socket int
	var stepErr error
	read := func(p, spill []byte) (int, error) { return wire.ReadSocket(socket, p, spill) }
	step := func(fd uintptr) bool {
		socket = int(fd)
		stepErr = l.mux.Step(read, true)
		return !errors.Is(stepErr, wire.ErrWouldBlock)
	}
	for stepErr == nil {
		if err := raw.Read(step); err != nil {
			return err
		}
	}
	return stepErr
}

// readCopying reads into the connection's own buffer, since a read that blocked
// on a pipe would keep its reducer from leaving.
func (l *line) readCopying(conn net.Conn) error {
	read := func(p, _ []byte) (int, error) { return io.ReadAtLeast(conn, p, 1) }
	for {
		if err := l.mux.Step(read, false); err != nil {
			return err
		}
	}
}

func (l *line) write(ctx context.Context, conn net.Conn) {
	for {
		select {
		case <-l.wake:
		case <-ctx.Done():
			return
		}
		l.mu.Lock()
		batch := l.outbox
		l.mu.Unlock()
		if _, err := conn.Write(batch); err != nil {
			l.mux.Fail(err)
			l.hangup()
			return
		}
		l.mu.Lock()
		l.outbox = l.outbox[len(batch):]
		l.mu.Unlock()
	}
}

// Send implements [wire.Line].
func (l *line) Send(message []byte) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.raw != nil && len(l.outbox) == 0 {
		// After an error the message is queued, and the writer meets the error again.
		_ = l.raw.Control(func(fd uintptr) {
			n, _ := wire.WriteSocket(int(fd), message)
			message = message[n:]
		})
	}
	if len(message) > 0 {
		l.outbox = append(l.outbox, message...)
		wire.Signal(l.wake)
	}
}

// Hangup implements [wire.Line].
func (l *line) Hangup() { l.hangup() }
