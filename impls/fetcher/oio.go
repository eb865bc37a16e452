package fetcher

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/shufflebench/shufflebench/impls/internal/blocking"
	"github.com/shufflebench/shufflebench/impls/internal/wire"
	"github.com/shufflebench/shufflebench/internal/scratchdir"
	"github.com/shufflebench/shufflebench/shuffle/memory"
	"github.com/shufflebench/shufflebench/shuffle/part"
)

const (
	oioName    = "oio"
	maxCopiers = 6
	// roundTripCost is how many bytes could be read in the time that one request takes.
	roundTripCost = 32 << 10
)

// OIO is the blocking fetcher, after Spark 0.8's opt-in Netty path and Hadoop's
// copiers: each of six copiers asks for one block, reads it, and only then asks
// for the next.
var OIO = part.FetcherDesign{
	Name:    oioName,
	Summary: "six blocking copiers, one block per round trip",
	Start:   startOIO,
}

func startOIO(_ context.Context, host part.Host) (part.Fetcher, error) {
	// Under a low limit on open files there are fewer copiers: each of them may
	// come to hold a connection, with two ends, to every peer.
	copiers := min(maxCopiers, scratchdir.DescriptorShare(4*host.Job.Executors*host.Slots))
	return &oioFetcher{blocking.Start(host, oioName, copiers*(host.Slots+1)), copiers}, nil
}

type oioFetcher struct {
	*blocking.Node
	copiers int
}

// Fetch gives each block to the copier with the least to do. They start at a
// random block, so that reducers do not all start on one peer.
func (f *oioFetcher) Fetch(ctx context.Context, mem *memory.Grant, blocks []part.Ref) part.Stream {
	spans := slices.Repeat([]wire.Span{wire.NewSpan(blocks)}, f.copiers)
	work := make([]int64, f.copiers)
	first := rand.IntN(max(len(blocks), 1))
	for i := range blocks {
		index, least := (first+i)%len(blocks), slices.Index(work, slices.Min(work))
		spans[least].Add(index)
		work[least] += blocks[index].Size + roundTripCost
	}
	spans = slices.DeleteFunc(spans, func(s wire.Span) bool { return s.Size() == 0 })
	p := wire.Prefetcher{Timeout: f.Timeout, Arrived: &f.Host.Counters.RemoteBytes, Open: f.startCopier}
	return p.Start(ctx, mem, spans, f.copiers)
}

// A copier fills one pipe with its blocks.
type copier struct {
	node    *blocking.Node
	pipe    *wire.Pipe
	more    chan struct{}
	running sync.WaitGroup
	cancel  context.CancelFunc
}

func (f *oioFetcher) startCopier(span wire.Span, pipe *wire.Pipe) wire.Producer {
	ctx, cancel := context.WithCancel(context.Background())
	c := &copier{node: f.Node, pipe: pipe, more: make(chan struct{}, 1), cancel: cancel}
	c.running.Go(func() {
		for span.Size() > 0 {
			if err := c.copyFromPeer(ctx, &span); err != nil {
				pipe.Fail(err)
				return
			}
		}
	})
	return c
}

// copyFromPeer copies the span's next blocks for as long as they are on one peer.
func (c *copier) copyFromPeer(ctx context.Context, span *wire.Span) error {
	peer := span.Peer()
	conn, err := c.node.Get(ctx, peer)
	if err != nil {
		return err
	}
	defer conn.Release()
	for span.Size() > 0 && span.Peer() == peer {
		if err := conn.Ask(span.First()); err != nil {
			return err
		}
		if err := c.copyReply(ctx, conn); err != nil {
			return err
		}
		span.Advance(span.BlockLeft())
	}
	return nil
}

func (c *copier) copyReply(ctx context.Context, conn *blocking.Conn) (err error) {
	for conn.Left > 0 && err == nil {
		if room := c.pipe.Room(); room > 0 {
			c.pipe.Fill(room, func(p []byte) (n int) {
				n, err = conn.Read(p)
				return n
			})
			continue
		}
		select {
		case <-c.more:
		case <-ctx.Done():
			err = ctx.Err()
		}
	}
	return err
}

// More implements [wire.Producer].
func (c *copier) More(int) { wire.Signal(c.more) }

// Stop implements [wire.Producer]. It lets a copier that has finished keep its connection.
func (c *copier) Stop(error) {
	if !c.pipe.Complete() {
		c.cancel()
	}
	c.running.Wait()
	c.cancel()
}
