package wire

import (
	"context"
	"io"
	"net"
	"slices"
	"time"

	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/block"
	"github.com/shufflebench/shufflebench/shuffle/memory"
	"github.com/shufflebench/shufflebench/shuffle/part"
)

// InFlight is how many bytes a task may have asked for and not yet consumed.
func InFlight(mem *memory.Grant) int64 {
	const least, most = 4 << 10, 48 << 20
	return min(max(mem.Share()/4, least), most)
}

// A Prefetcher reads blocks ahead of a reducer, into [Pipe]s in its memory.
type Prefetcher struct {
	Timeout time.Duration
	Retries int
	// Arrived counts the bytes that enter pipes.
	Arrived *shuffle.Counter
	// Open starts to fill a pipe with a span, and returns at once.
	Open func(span Span, pipe *Pipe) Producer
}

// Start opens the spans in order, as many at a time as fit in limit bytes of
// buffers. It keeps each buffer small enough that at least width of them fit.
func (p *Prefetcher) Start(ctx context.Context, mem *memory.Grant, spans []Span, limit int64, width int) part.Stream {
	f := &prefetch{
		Prefetcher: p, ctx: ctx, mem: mem, queued: spans, limit: limit,
		window:   limit / int64(max(min(width, len(spans)), 1)),
		splitter: block.NewSplitter(mem, 0),
		wake:     make(chan struct{}, 1),
	}
	f.openQueued()
	return f
}

// A prefetch is the [part.Stream] that takes one fetch's frames out of its pipes.
type prefetch struct {
	*Prefetcher
	ctx    context.Context
	mem    *memory.Grant
	limit  int64 // on the bytes of all rings
	window int64 // the limit on one ring
	held   int64 // the bytes of all rings

	queued    []Span
	transfers []*transfer
	current   int             // the transfer to look at first
	lastRead  *transfer       // holds the frame that the reducer is using
	splitter  *block.Splitter // assembles a frame that wraps around its ring, or is larger
	outsized  bool            // the splitter has grown past the limit
	wake      chan struct{}
	timer     *time.Timer
	err       error
}

func (f *prefetch) openQueued() {
	for len(f.queued) > 0 {
		size := min(f.queued[0].Size(), f.window)
		if f.held+size > f.limit {
			return
		}
		t := &transfer{span: f.queued[0], ring: f.mem.Force(int(size))}
		f.queued, f.transfers, f.held = f.queued[1:], append(f.transfers, t), f.held+size
		f.open(t)
	}
}

func (f *prefetch) open(t *transfer) {
	t.pipe, t.taken = &Pipe{size: t.span.Size(), ring: t.ring, wake: f.wake, counter: f.Arrived}, 0
	t.pipe.granted.Store(min(t.pipe.size, int64(len(t.ring))))
	t.producer = f.Open(t.span, t.pipe)
}

func (f *prefetch) finish(t *transfer) {
	t.stop()
	f.mem.Free(t.ring)
	f.held -= int64(len(t.ring))
}

// Next implements [part.Stream].
func (f *prefetch) Next() (int, block.Frame, error) {
	if f.err == nil {
		f.err = Cancelled(f.ctx)
	}
	if f.err == nil && f.lastRead != nil {
		f.releaseFrame()
	}
	for f.err == nil {
		if len(f.transfers) == 0 {
			return 0, nil, io.EOF
		}
		t := f.pick()
		if t == nil {
			f.err = f.wait(f.transfers...)
			continue
		}
		frame, err := f.nextFrame(t)
		if err == nil {
			f.lastRead = t
			return t.span.Advance(int64(len(frame))), frame, nil
		}
		t.stop()
		if f.err = t.span.Retry(f.ctx, err, f.Retries); f.err == nil {
			f.open(t)
		}
	}
	return 0, nil, f.err
}

// releaseFrame reuses the room of the frame that the reducer has finished with.
func (f *prefetch) releaseFrame() {
	t := f.lastRead
	f.lastRead = nil
	if f.outsized {
		f.splitter.Close()
		f.outsized = false
	}
	if t.span.Size() > 0 {
		t.grant()
		return
	}
	f.finish(t)
	f.transfers = slices.Delete(f.transfers, f.current, f.current+1)
	f.openQueued()
}

// pick returns a transfer whose next frame or error is here. Failing that, it
// returns one whose ring is full: its frame must be copied out to make room for the rest.
func (f *prefetch) pick() *transfer {
	full := -1
	for i := range f.transfers {
		at := (f.current + i) % len(f.transfers)
		t := f.transfers[at]
		isFull := t.pipe.Room() == 0
		if t.pipe.failure.Load() != nil || t.hasFrame() {
			f.current = at
			return t
		}
		if isFull {
			full = at
		}
	}
	if full < 0 {
		return nil
	}
	f.current = full
	return f.transfers[full]
}

// nextFrame returns the transfer's next frame, in place if it lies in one piece.
func (f *prefetch) nextFrame(t *transfer) (block.Frame, error) {
	left := t.span.BlockLeft()
	if ready := t.ready(); len(ready) >= block.HeaderSize {
		if size, err := block.FrameSize(ready, left); err == nil && size <= len(ready) {
			t.taken += int64(size)
			frame := block.Frame(ready[:size:size])
			return frame, frame.Verify()
		}
	}
	f.splitter.Reset()
	frame, err := f.splitter.Next(left, func(p []byte, need int) (int, error) { return f.copyOut(t, p[:need]) })
	f.outsized = f.outsized || int64(len(frame)) > f.limit
	return frame, err
}

// copyOut fills p from a transfer, waiting as need be.
func (f *prefetch) copyOut(t *transfer, p []byte) (int, error) {
	for done := 0; done < len(p); {
		failure := t.pipe.failure.Load() // read first, or bytes that arrived just before it could be missed
		n := copy(p[done:], t.ready())
		done, t.taken = done+n, t.taken+int64(n)
		switch {
		case n > 0:
			t.grant()
		case failure != nil:
			return done, *failure
		default:
			t.grant()
			if err := f.wait(t); err != nil {
				return done, err
			}
		}
	}
	return len(p), nil
}

// wait sleeps until any pipe changes. If none does in time, the given transfers fail.
// Only time spent here counts, so a slow reducer cannot cause a peer timeout.
func (f *prefetch) wait(transfers ...*transfer) error {
	if f.timer == nil {
		f.timer = time.NewTimer(f.Timeout)
	}
	f.timer.Reset(f.Timeout)
	defer f.timer.Stop()
	select {
	case <-f.wake:
	case <-f.ctx.Done():
	case <-f.timer.C:
		for _, t := range transfers {
			t.pipe.Fail(TimeoutError(f.Timeout))
		}
	}
	return Cancelled(f.ctx)
}

// Close implements [part.Stream].
func (f *prefetch) Close() {
	for _, t := range f.transfers {
		f.finish(t)
	}
	f.splitter.Close()
	f.transfers, f.queued, f.err = nil, nil, net.ErrClosed
}
