package fetcher

import (
	"context"
	"io"
	"math"
	"net"
	"sync"

	"github.com/shufflebench/shufflebench/impls/internal/blocking"
	"github.com/shufflebench/shufflebench/impls/internal/wire"
	"github.com/shufflebench/shufflebench/shuffle/block"
	"github.com/shufflebench/shufflebench/shuffle/memory"
	"github.com/shufflebench/shufflebench/shuffle/part"
)

const (
	streamName = "stream"
	// maxCalls bounds a fetch's open requests, and so its connections.
	maxCalls = 8
	// maxRead keeps what a read has copied in the core's cache until it is consumed.
	maxRead = 256 << 10
	// A request for this many blocks fits an idle socket, so writing it cannot block.
	maxInlineBlocks = 512
)

// Stream is the fetcher with the least between a socket and a reducer.
//
// One request names all of a peer's blocks, and the server sends them back in
// order. The kernel's socket buffers do the reading ahead and the flow control,
// and the reducer's own goroutine reads and cuts the frames.
var Stream = part.FetcherDesign{
	Name:    streamName,
	Summary: "one request per peer on a pooled connection, read by the reducer itself",
	Start: func(_ context.Context, host part.Host) (part.Fetcher, error) {
		// Each slot may have a fetch open, and so may the early fetch that runs beside the maps.
		return &streamFetcher{blocking.Start(host, streamName, host.Slots+1)}, nil
	},
}

type streamFetcher struct{ *blocking.Node }

func (f *streamFetcher) Fetch(ctx context.Context, mem *memory.Grant, blocks []part.Ref) part.Stream {
	s := &streamFetch{Node: f.Node}
	s.ctx, s.cancel = context.WithCancel(ctx)
	var largest int64
	for i, span := range wire.ByPeer(blocks, math.MaxInt64) {
		largest = max(largest, span.Size())
		s.calls = append(s.calls, &call{span: span})
		if i < maxCalls {
			s.ask(s.calls[i])
		}
	}
	s.splitter = block.NewSplitter(mem, int(min(largest, wire.InFlight(mem), maxRead)))
	return s
}

// A streamFetch is the [part.Stream] of one fetch.
type streamFetch struct {
	*blocking.Node
	ctx    context.Context
	cancel context.CancelFunc

	calls []*call // the first is being read, and up to maxCalls have been asked for

	splitter *block.Splitter
	ahead    int  // bytes in the splitter
	outsized bool // the last frame made the splitter grow
	err      error
}

// A call is one request.
type call struct {
	span wire.Span
	// Until asking is done, another goroutine owns conn and err.
	asking sync.WaitGroup
	conn   *blocking.Conn
	err    error
}

// ask sends a request at once if it can, and otherwise in the background.
func (s *streamFetch) ask(c *call) {
	if c.span.Blocks() <= maxInlineBlocks {
		if c.conn = s.Idle(s.ctx, c.span.Peer()); c.conn != nil {
			c.err = c.conn.Ask(c.span)
			return
		}
	}
	c.asking.Go(func() {
		if c.conn, c.err = s.Get(s.ctx, c.span.Peer()); c.err == nil {
			c.err = c.conn.Ask(c.span)
		}
	})
}

func (c *call) release() {
	c.asking.Wait()
	if c.conn != nil {
		c.conn.Release()
		c.conn = nil
	}
}

// Next implements [part.Stream].
func (s *streamFetch) Next() (int, block.Frame, error) {
	if s.err == nil {
		s.err = wire.Cancelled(s.ctx)
	}
	if s.outsized {
		s.splitter.Close()
		s.outsized = false
	}
	for s.err == nil {
		if len(s.calls) == 0 {
			return 0, nil, io.EOF
		}
		c := s.calls[0]
		frame, err := s.splitter.Next(c.span.BlockLeft(), s.read)
		if err != nil {
			s.err = s.retry(c, err)
			continue
		}
		s.ahead -= len(frame)
		s.outsized = len(frame) > maxRead && s.ahead == 0
		index := c.span.Advance(int64(len(frame)))
		if c.span.Size() == 0 {
			if s.calls = s.calls[1:]; len(s.calls) >= maxCalls {
				s.ask(s.calls[maxCalls-1])
			}
		}
		return index, frame, nil
	}
	return 0, nil, s.err
}

// read fills the splitter from the first call.
func (s *streamFetch) read(p []byte, need int) (int, error) {
	c := s.calls[0]
	if s.ahead+need > maxRead {
		p = p[:need] // with nothing after an outsized frame, its buffer can be freed
	}
	c.asking.Wait()
	if c.err != nil {
		return 0, c.err
	}
	n, err := io.ReadAtLeast(c.conn, p, need)
	s.ahead += n
	s.Host.Counters.RemoteBytes.Add(int64(n))
	if c.conn.Left == 0 {
		c.release()
	}
	return n, err
}

// retry asks again from the frame that failed, or returns the fetch's error.
func (s *streamFetch) retry(c *call, cause error) error {
	c.release()
	if err := c.span.Retry(s.ctx, cause, wire.Retries); err != nil {
		return err
	}
	s.splitter.Reset()
	s.ahead = 0
	s.CloseIdle(c.span.Peer())
	s.ask(c)
	return nil
}

// Close implements [part.Stream].
func (s *streamFetch) Close() {
	s.cancel()
	for _, c := range s.calls {
		c.release()
	}
	s.splitter.Close()
	s.calls, s.err = nil, net.ErrClosed
}
