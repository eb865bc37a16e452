// Package nio is the readiness-loop fetcher, after early Spark's default.
//
// An executor has one connection to each peer. One loop drives all that it has
// dialled and another all that it has accepted, over non-blocking sockets. A
// request names many blocks, and replies take turns in chunks of 64 KB. There is
// no zero copy and no retry.
package nio

import (
	"cmp"
	"context"
	"errors"
	"net"
	"sync"
	"time"

	"github.com/shufflebench/shufflebench/impls/internal/wire"
	"github.com/shufflebench/shufflebench/shuffle/part"
)

const (
	name      = "nio"
	chunkSize = 64 << 10
	// turnLength is how many reads or chunks a socket gets before the next one's turn.
	turnLength = 16
)

// Design is the fetcher with the default timeout.
var Design = WithTimeout(wire.DefaultTimeout)

// WithTimeout is the fetcher that waits so long on a quiet peer.
func WithTimeout(timeout time.Duration) part.FetcherDesign {
	return part.FetcherDesign{
		Name:    name,
		Summary: "one connection per peer on a readiness loop, replies in 64 KB turns",
		Start:   func(_ context.Context, host part.Host) (part.Fetcher, error) { return start(host, timeout) },
	}
}

type fetcher struct {
	wire.Client
	group             *wire.Group
	dialled, accepted *loop

	// The loop of accepted sockets owns these.
	chunk    *wire.Chunk
	requests []byte
}

func start(host part.Host, timeout time.Duration) (part.Fetcher, error) {
	f := &fetcher{group: wire.NewGroup(), chunk: wire.NewChunk(), requests: make([]byte, chunkSize)}
	f.Client = wire.Client{Host: host, Timeout: cmp.Or(host.PeerTimeout, timeout), PerPeer: 1, Connect: f.connect}
	var err error
	if f.dialled, err = startLoop(); err != nil {
		return nil, err
	}
	if f.accepted, err = startLoop(); err != nil {
		return nil, errors.Join(err, f.dialled.close())
	}
	f.group.Serve(host.Network.Listen(name), func(conn net.Conn) {
		// After an error the client sees the connection close, and reports that.
		_, _ = f.accepted.adopt(conn, &server{f, wire.NewSession(host.Store)})
	})
	return f, nil
}

func (f *fetcher) Close() error {
	f.group.Close()
	return errors.Join(f.dialled.close(), f.accepted.close())
}

// A server handles one accepted socket.
type server struct {
	*fetcher
	session *wire.Session
}

func (h *server) ready(s *socket, readable bool) (bool, error) {
	if readable {
		n, err := s.read(h.requests, nil)
		if err == nil {
			err = h.session.Receive(h.requests[:n])
		}
		if err != nil && !errors.Is(err, wire.ErrWouldBlock) {
			return false, err
		}
	}
	for range turnLength {
		if s.backlogged() || !h.session.Next(h.chunk, chunkSize, false) {
			return false, nil
		}
		if err := s.write(h.chunk.Buffers...); err != nil {
			return false, err
		}
	}
	return true, nil
}

func (h *server) closed(error) {}

// A line handles one dialled socket.
type line struct {
	mux    *wire.Mux
	cancel context.CancelFunc // of the dial

	mu     sync.Mutex
	socket *socket
	early  []byte // messages sent before there was a socket
}

func (f *fetcher) connect(peer int, mux *wire.Mux) wire.Line {
	ctx, cancel := context.WithCancel(f.group.Context())
	l := &line{mux: mux, cancel: cancel}
	started := f.group.Go(func() {
		defer cancel()
		conn, err := f.Host.Network.Dial(ctx, peer, name)
		if err == nil {
			err = l.attach(ctx, f.dialled, conn)
		}
		if err != nil {
			mux.Fail(err)
			l.Hangup()
		}
	})
	if !started {
		mux.Fail(net.ErrClosed)
	}
	return l
}

func (l *line) attach(ctx context.Context, to *loop, conn net.Conn) (err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.socket, err = to.adopt(conn, l); err != nil {
		return err
	}
	if ctx.Err() != nil {
		return net.ErrClosed
	}
	early := l.early
	l.early = nil
	return l.socket.write(early)
}

func (l *line) ready(s *socket, readable bool) (bool, error) {
	var err error
	for i := 0; readable && err == nil && i < turnLength; i++ {
		err = l.mux.Step(s.read, true)
	}
	if errors.Is(err, wire.ErrWouldBlock) {
		return false, nil
	}
	return false, err
}

func (l *line) closed(cause error) { l.mux.Fail(cause) }

// Send implements [wire.Line].
func (l *line) Send(message []byte) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.socket == nil {
		l.early = append(l.early, message...)
	} else if l.socket.write(message) != nil {
		l.socket.shutdown() // the loop reads what came before the break, then reports it
	}
}

// Hangup implements [wire.Line].
func (l *line) Hangup() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.cancel()
	if l.socket != nil {
		l.socket.shutdown()
	}
}
