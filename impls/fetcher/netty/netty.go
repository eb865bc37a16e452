// Package netty is the multiplexed fetcher, after the transport of Spark since 1.2.
//
// An executor's tasks share a few connections to each peer. Requests are
// pipelined, each reply is a tagged stream with its own credit, files go to the
// socket by sendfile, and a reply that fails is asked for again from the frame
// that it had reached.
//
// To pair it with a writer and an aggregator, pass [Design] to impls.Compose. An
// implementation of your own can instead call Design.Start once for each executor,
// hand the [part.Fetcher] to a [part.Gatherer], and close it with the executor.
package netty

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"syscall"
	"time"

	"github.com/shufflebench/shufflebench/impls/internal/wire"
	"github.com/shufflebench/shufflebench/internal/transport"
	"github.com/shufflebench/shufflebench/shuffle/part"
)

const (
	name       = "netty"
	maxPerPeer = 4
	// chunkSize is the most that one reply sends before the next gets its turn.
	chunkSize   = 512 << 10
	requestRead = 16 << 10
)

// Design is the fetcher with the default timeout.
var Design = WithTimeout(wire.DefaultTimeout)

// WithTimeout is the fetcher with another timeout for a peer that sends nothing.
// The job's Config.Patience, if set, overrides it.
func WithTimeout(timeout time.Duration) part.FetcherDesign {
	return part.FetcherDesign{
		Name:    name,
		Summary: "pooled connections of tagged streams, with flow control, zero copy and retries",
		Start: func(_ context.Context, host part.Host) (part.Fetcher, error) {
			f := new(fetcher)
			f.Client = wire.Client{
				Host: host, Service: name, Timeout: cmp.Or(host.PeerTimeout, timeout), Retries: wire.Retries,
				PerPeer: min(host.Slots, maxPerPeer), Group: transport.NewGroup(), Drive: f.drive,
			}
			f.Group.Serve(host.Network.Listen(name), f.serve)
			return f, nil
		},
	}
}

type fetcher struct{ wire.Client }

// serve reads requests and credit while another goroutine writes replies. Either
// ends at any error; the client sees the connection close, and reports that.
func (f *fetcher) serve(conn net.Conn) {
	session := wire.NewSession(f.Host.Store)
	wake := make(chan struct{}, 1)
	defer close(wake)
	f.Group.Go(func() {
		sender := wire.NewSender(conn)
		for range wake {
			if sender.Drain(session, chunkSize) != nil {
				_ = conn.Close()
				return
			}
		}
	})
	buf := make([]byte, requestRead)
	for {
		n, err := conn.Read(buf)
		if err != nil || session.Receive(buf[:n]) != nil {
			return
		}
		wire.Signal(wake)
	}
}

// drive is a [wire.Client]'s Drive. It reads on the calling goroutine, straight into the
// reducers' pipes if the connection has a descriptor.
func (f *fetcher) drive(conn net.Conn, mux *wire.Mux) error {
	raw := wire.Descriptor(conn)
	if raw == nil {
		f.Group.Go(func() { mux.Fail(mux.Send(nil, conn.Write)) })
		return readCopying(conn, mux)
	}
	try := func(p []byte) (n int, err error) {
		controlErr := raw.Control(func(fd uintptr) { n, err = wire.WriteSocket(int(fd), p) })
		return n, cmp.Or(controlErr, err)
	}
	f.Group.Go(func() { mux.Fail(mux.Send(try, conn.Write)) })
	return readDirect(raw, mux)
}

// readDirect sleeps in Go's poller whenever the socket is empty.
func readDirect(raw syscall.RawConn, mux *wire.Mux) (err error) {
	waitErr := raw.Read(func(fd uintptr) bool {
		read := func(p, overflow []byte) (int, error) { return wire.ReadSocket(int(fd), p, overflow) }
		for {
			if err = mux.Step(read, true); err != nil {
				return !errors.Is(err, wire.ErrWouldBlock)
			}
		}
	})
	return cmp.Or(waitErr, err)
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

func (f *fetcher) Close() error {
	f.Group.Close()
	return nil
}
