package fetcher

import (
	"cmp"
	"context"
	"errors"
	"net"
	"sync"

	"github.com/shufflebench/shufflebench/impls/internal/eventloop"
	"github.com/shufflebench/shufflebench/impls/internal/wire"
	"github.com/shufflebench/shufflebench/shuffle/part"
)

const (
	nioName   = "nio"
	chunkSize = 64 << 10
	// turnLength is how many reads or chunks a socket gets before the next one's turn.
	turnLength = 16
)

// NIO is the readiness-loop fetcher, after early Spark's default.
//
// An executor has one connection to each peer. One loop drives all that it has
// dialled and another all that it has accepted, over non-blocking sockets. A
// request names many blocks, and replies take turns in chunks of 64 KB. There is
// no zero copy and no retry.
var NIO = part.FetcherDesign{
	Name:    nioName,
	Summary: "one connection per peer on a readiness loop, replies in 64 KB turns",
	Start:   startNIO,
}

type nioFetcher struct {
	wire.Client
	group             *wire.Group
	dialled, accepted *eventloop.Loop

	// The loop of accepted sockets owns these.
	chunk    *wire.Chunk
	requests []byte
}

func startNIO(_ context.Context, host part.Host) (part.Fetcher, error) {
	f := &nioFetcher{group: wire.NewGroup(), chunk: wire.NewChunk(), requests: make([]byte, chunkSize)}
	f.Client = wire.Client{Host: host, Timeout: cmp.Or(host.PeerTimeout, wire.DefaultTimeout), PerPeer: 1, Connect: f.connect}
	var err error
	if f.dialled, err = eventloop.Start(); err != nil {
		return nil, err
	}
	if f.accepted, err = eventloop.Start(); err != nil {
		return nil, errors.Join(err, f.dialled.Close())
	}
	f.group.Serve(host.Network.Listen(nioName), func(conn net.Conn) {
		// After an error the client sees the connection close, and reports that.
		_, _ = f.accepted.Adopt(conn, &server{f, wire.NewSession(host.Store)})
	})
	return f, nil
}

func (f *nioFetcher) Close() error {
	f.group.Close()
	return errors.Join(f.dialled.Close(), f.accepted.Close())
}

// A server handles one accepted socket.
type server struct {
	*nioFetcher
	session *wire.Session
}

func (h *server) Ready(s *eventloop.Socket, readable bool) (bool, error) {
	if readable {
		n, err := s.Read(h.requests, nil)
		if err == nil {
			err = h.session.Receive(h.requests[:n])
		}
		if err != nil && !errors.Is(err, wire.ErrWouldBlock) {
			return false, err
		}
	}
	for range turnLength {
		if s.Backlogged() || !h.session.Next(h.chunk, chunkSize, false) {
			return false, nil
		}
		if err := s.Write(h.chunk.Buffers...); err != nil {
			return false, err
		}
	}
	return true, nil
}

func (h *server) Closed(error) {}

// A line handles one dialled socket.
type line struct {
	mux    *wire.Mux
	cancel context.CancelFunc // of the dial

	mu     sync.Mutex
	socket *eventloop.Socket
	early  []byte // messages sent before there was a socket
}

func (f *nioFetcher) connect(peer int, mux *wire.Mux) wire.Line {
	ctx, cancel := context.WithCancel(f.group.Context())
	l := &line{mux: mux, cancel: cancel}
	started := f.group.Go(func() {
		defer cancel()
		conn, err := f.Host.Network.Dial(ctx, peer, nioName)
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

func (l *line) attach(ctx context.Context, to *eventloop.Loop, conn net.Conn) (err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.socket, err = to.Adopt(conn, l); err != nil {
		return err
	}
	if ctx.Err() != nil {
		return net.ErrClosed
	}
	early := l.early
	l.early = nil
	return l.socket.Write(early)
}

func (l *line) Ready(s *eventloop.Socket, readable bool) (bool, error) {
	var err error
	for i := 0; readable && err == nil && i < turnLength; i++ {
		err = l.mux.Step(s.Read, true)
	}
	if errors.Is(err, wire.ErrWouldBlock) {
		return false, nil
	}
	return false, err
}

func (l *line) Closed(cause error) { l.mux.Fail(cause) }

// Send implements [wire.Line].
func (l *line) Send(message []byte) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.socket == nil {
		l.early = append(l.early, message...)
	} else if l.socket.Write(message) != nil {
		l.socket.Shutdown() // the loop reads what came before the break, then reports it
	}
}

// Hangup implements [wire.Line].
func (l *line) Hangup() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.cancel()
	if l.socket != nil {
		l.socket.Shutdown()
	}
}
