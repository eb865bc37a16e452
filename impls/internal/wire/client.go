package wire

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/shufflebench/shufflebench/shuffle/memory"
	"github.com/shufflebench/shufflebench/shuffle/part"
)

// requestsInFlight divides a reducer's bytes in flight into requests.
const requestsInFlight = 5

// A Client fetches over connections that all of an executor's tasks share.
type Client struct {
	Host    part.Host
	Timeout time.Duration
	Retries int
	// PerPeer bounds the connections to each executor.
	PerPeer int
	// Connect starts a connection and returns at once. Its owner calls [Mux.Step]
	// to read from it, and [Mux.Fail] when it ends or cannot be made.
	Connect func(peer int, mux *Mux) Line

	mu    sync.Mutex
	muxes map[int][]*Mux
}

// A Line is the sending half of a connection, made or not yet. Goroutines share it.
type Line interface {
	// Send writes or queues a message, and never blocks.
	Send(message []byte)
	// Hangup ends the connection.
	Hangup()
}

// Fetch implements [part.Fetcher].
func (c *Client) Fetch(ctx context.Context, mem *memory.Grant, blocks []part.Ref) part.Stream {
	limit := InFlight(mem)
	inflow := &Inflow{Timeout: c.Timeout, Retries: c.Retries, Arrived: &c.Host.Counters.RemoteBytes, Open: c.open}
	return inflow.Start(ctx, mem, ByPeer(blocks, limit/requestsInFlight), limit, requestsInFlight)
}

func (c *Client) open(span Span, pipe *Pipe) Feed {
	c.Host.Counters.Requests.Add(1)
	return c.leastBusy(span.Peer()).open(span, pipe)
}

// leastBusy connects anew only if every connection to the peer is busy.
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
		best = newMux()
		best.line = c.Connect(peer, best)
		muxes = append(muxes, best)
	}
	c.muxes[peer] = muxes
	return best
}
