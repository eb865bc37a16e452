package wire

import (
	"context"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/shufflebench/shufflebench/internal/transport"
	"github.com/shufflebench/shufflebench/shuffle/memory"
	"github.com/shufflebench/shufflebench/shuffle/part"
)

// requestsInFlight is how many requests share a reducer's bytes in flight, as in Spark.
const requestsInFlight = 5

// A Client fetches over connections that all of an executor's tasks share.
type Client struct {
	Host    part.Host
	Service string
	Timeout time.Duration
	Retries int
	// PerPeer bounds the connections to each executor.
	PerPeer int
	// Group runs a goroutine for each connection. Closing it ends them all.
	Group *transport.Group
	// Drive does the I/O of a new connection, through [Mux.Send] and [Mux.Step], and
	// returns why it ended. The client closes conn then, or as soon as the mux fails.
	Drive func(conn net.Conn, mux *Mux) error

	mu    sync.Mutex
	muxes map[int][]*Mux
}

// Fetch implements [part.Fetcher].
func (c *Client) Fetch(ctx context.Context, mem *memory.Grant, blocks []part.Ref) part.Stream {
	p := Prefetcher{Timeout: c.Timeout, Retries: c.Retries, Arrived: &c.Host.Counters.RemoteBytes, Open: c.open}
	return p.Start(ctx, mem, ByPeer(blocks, InFlight(mem)/requestsInFlight), requestsInFlight)
}

func (c *Client) open(span Span, pipe *Pipe) Producer {
	c.Host.Counters.Requests.Add(1)
	return c.leastBusy(span.Peer()).open(span, pipe)
}

// connect dials in the background. Until that is done, the mux queues its requests.
func (c *Client) connect(peer int) *Mux {
	mux := newMux(c.Group.Context())
	c.Group.Go(func() {
		conn, err := c.Host.Network.Dial(mux.ctx, peer, c.Service)
		if err == nil {
			defer transport.CloseWith(mux.ctx, conn)()
			err = c.Drive(conn, mux)
		}
		mux.Fail(err)
	})
	return mux
}

// leastBusy opens a new connection only if every connection to the peer is busy.
func (c *Client) leastBusy(peer int) *Mux {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.muxes == nil {
		c.muxes = map[int][]*Mux{}
	}
	muxes := slices.DeleteFunc(c.muxes[peer], (*Mux).failed)
	var best *Mux
	if len(muxes) > 0 {
		best = slices.MinFunc(muxes, func(a, b *Mux) int { return a.load() - b.load() })
	}
	if best == nil || best.load() > 0 && len(muxes) < c.PerPeer {
		best = c.connect(peer)
		muxes = append(muxes, best)
	}
	c.muxes[peer] = muxes
	return best
}
