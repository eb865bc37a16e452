package fetcher

import (
	"cmp"
	"context"
	"errors"
	"net"

	"github.com/shufflebench/shufflebench/impls/internal/eventloop"
	"github.com/shufflebench/shufflebench/impls/internal/wire"
	"github.com/shufflebench/shufflebench/internal/transport"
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
	dialled, accepted *eventloop.Loop

	// The loop of accepted sockets owns these.
	chunk    *wire.Chunk
	requests []byte
}

func startNIO(_ context.Context, host part.Host) (part.Fetcher, error) {
	f := &nioFetcher{chunk: wire.NewChunk(), requests: make([]byte, chunkSize)}
	f.Client = wire.Client{
		Host: host, Service: nioName, Timeout: cmp.Or(host.PeerTimeout, wire.DefaultTimeout),
		PerPeer: 1, Group: transport.NewGroup(), Drive: f.drive,
	}
	var err error
	if f.dialled, err = eventloop.Start(); err != nil {
		return nil, err
	}
	if f.accepted, err = eventloop.Start(); err != nil {
		return nil, errors.Join(err, f.dialled.Close())
	}
	f.Group.Serve(host.Network.Listen(nioName), f.serve)
	return f, nil
}

func (f *nioFetcher) Close() error {
	f.Group.Close()
	return errors.Join(f.dialled.Close(), f.accepted.Close())
}

// serve gives an accepted connection to its loop. After an error the client sees the
// connection close, and reports that.
func (f *nioFetcher) serve(conn net.Conn) {
	session := wire.NewSession(f.Host.Store)
	takeTurn := func(s *eventloop.Socket, readable bool) (bool, error) {
		if readable {
			n, err := s.Read(f.requests, nil)
			if err == nil {
				err = session.Receive(f.requests[:n])
			}
			if err != nil && !errors.Is(err, wire.ErrWouldBlock) {
				return false, err
			}
		}
		for range turnLength {
			if s.Backlogged() || !session.Next(f.chunk, chunkSize, false) {
				return false, nil
			}
			if err := s.Write(f.chunk.Buffers...); err != nil {
				return false, err
			}
		}
		return true, nil
	}
	_, _ = f.accepted.Adopt(conn, takeTurn, func(error) {})
}

// drive is a [wire.Client]'s Drive. It sends the requests that were queued during the
// dial and then only waits, while the loop does the I/O.
func (f *nioFetcher) drive(conn net.Conn, mux *wire.Mux) error {
	takeTurn := func(s *eventloop.Socket, readable bool) (more bool, err error) {
		for i := 0; readable && err == nil && i < turnLength; i++ {
			err = mux.Step(s.Read, true)
		}
		if errors.Is(err, wire.ErrWouldBlock) {
			return false, nil
		}
		return false, err
	}
	socket, err := f.dialled.Adopt(conn, takeTurn, mux.Fail)
	if err != nil {
		return err
	}
	defer socket.Shutdown()
	write := func(p []byte) (int, error) {
		if socket.Write(p) != nil {
			socket.Shutdown() // the loop reads what came before the break, then reports it
		}
		return len(p), nil
	}
	return mux.Send(write, write)
}
