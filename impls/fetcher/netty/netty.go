// Package netty is the multiplexed fetcher, after the transport of Spark since 1.2.
//
// An executor's tasks share a few connections to each peer. Requests are
// pipelined, each reply is a tagged stream with its own credit, files go to the
// socket by sendfile, and a reply that fails is asked for again from the frame
// that it had reached.
package netty

import (
	"cmp"
	"context"
	"net"
	"time"

	"github.com/shufflebench/shufflebench/impls/internal/wire"
	"github.com/shufflebench/shufflebench/shuffle/part"
)

const (
	name       = "netty"
	maxPerPeer = 4
	// chunkSize is the longest turn that one stream gets on its connection.
	chunkSize   = 512 << 10
	requestRead = 16 << 10
)

// Design is the fetcher with the default timeout.
var Design = WithTimeout(wire.DefaultTimeout)

// WithTimeout is the fetcher that waits so long on a quiet peer.
func WithTimeout(timeout time.Duration) part.FetcherDesign {
	return part.FetcherDesign{
		Name:    name,
		Summary: "pooled connections of tagged streams, with flow control, zero copy and retries",
		Start: func(_ context.Context, host part.Host) (part.Fetcher, error) {
			f := &fetcher{group: wire.NewGroup()}
			f.Client = wire.Client{
				Host: host, Timeout: cmp.Or(host.PeerTimeout, timeout), Retries: wire.Retries,
				PerPeer: min(host.Slots, maxPerPeer), Connect: f.connect,
			}
			f.group.Serve(host.Network.Listen(name), f.serve)
			return f, nil
		},
	}
}

type fetcher struct {
	wire.Client
	group *wire.Group
}

// serve reads requests and credit while another goroutine writes replies. Either
// ends at any error; the client sees the connection close, and reports that.
func (f *fetcher) serve(conn net.Conn) {
	session := wire.NewSession(f.Host.Store)
	wake := make(chan struct{}, 1)
	defer close(wake)
	f.group.Go(func() {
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

func (f *fetcher) Close() error {
	f.group.Close()
	return nil
}
