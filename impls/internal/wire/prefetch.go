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

// Start opens the spans in order, as many at a time as their rings fit in the bytes
// [InFlight]. It keeps each ring small enough that at least width of them fit.
func (p Prefetcher) Start(ctx context.Context, mem *memory.Grant, spans []Span, width int) part.Stream {
	limit := InFlight(mem)
	f := &prefetch{
		Prefetcher: p, ctx: ctx, mem: mem, queued: spans, limit: limit,
		window:   limit / int64(max(min(width, len(spans)), 1)),
		splitter: block.NewSplitter(mem, 0),
		wake:     make(chan struct{}, 1),
		timer:    time.NewTimer(p.Timeout),
	}
	f.openQueued()
	return f
}

// A prefetch is the [part.Stream] that takes one fetch's frames out of its pipes.
type prefetch struct {
	Prefetcher
	ctx    context.Context
	mem    *memory.Grant
	limit  int64 // on the bytes of all rings
	window int64 // the limit on one ring
	held   int64 // the bytes of all rings

	queued   []Span
	pipes    []*Pipe
	current  int             // the pipe to look at first
	lent     int64           // the size of the frame that the reducer has from that pipe
	splitter *block.Splitter // assembles a frame that wraps around its ring, or is larger
	wake     chan struct{}
	timer    *time.Timer
	err      error
}

func (f *prefetch) openQueued() {
	for len(f.queued) > 0 {
		size := min(f.queued[0].Size(), f.window)
		if f.held+size > f.limit {
			return
		}
		f.pipes = append(f.pipes, f.open(f.queued[0], f.mem.Force(int(size))))
		f.queued, f.held = f.queued[1:], f.held+size
	}
}

func (f *prefetch) open(span Span, ring []byte) *Pipe {
	p := &Pipe{span: span, size: span.Size(), ring: ring, wake: f.wake, counter: f.Arrived}
	p.granted.Store(min(p.size, int64(len(ring))))
	p.producer = f.Open(span, p)
	return p
}

func (f *prefetch) finish(p *Pipe) {
	p.stop()
	f.mem.Free(p.ring)
	f.held -= int64(len(p.ring))
}

// Next implements [part.Stream].
func (f *prefetch) Next() (int, block.Frame, error) {
	if f.err == nil {
		f.err = Cancelled(f.ctx)
	}
	if f.err == nil && f.lent > 0 {
		f.releaseFrame()
	}
	for f.err == nil {
		if len(f.pipes) == 0 {
			return 0, nil, io.EOF
		}
		p := f.pick()
		if p == nil {
			f.err = f.wait(f.pipes...)
			continue
		}
		frame, err := f.nextFrame(p)
		if err == nil {
			f.lent = int64(len(frame))
			return p.span.Advance(f.lent), frame, nil
		}
		p.stop()
		if f.err = p.span.Retry(f.ctx, err, f.Retries); f.err == nil {
			f.pipes[f.current] = f.open(p.span, p.ring)
		}
	}
	return 0, nil, f.err
}

// releaseFrame reuses the room of the frame that the reducer has finished with.
func (f *prefetch) releaseFrame() {
	if f.lent > f.limit {
		f.splitter.Close() // it has grown past the limit
	}
	f.lent = 0
	p := f.pipes[f.current]
	if p.span.Size() > 0 {
		p.grant()
		return
	}
	f.finish(p)
	f.pipes = slices.Delete(f.pipes, f.current, f.current+1)
	f.openQueued()
}

// pick returns a pipe whose next frame or error is here. Failing that, it
// returns one whose ring is full: its frame must be copied out to make room for the rest.
func (f *prefetch) pick() *Pipe {
	full := -1
	for i := range f.pipes {
		at := (f.current + i) % len(f.pipes)
		p := f.pipes[at]
		isFull := p.Room() == 0
		if p.err() != nil || p.hasFrame() {
			f.current = at
			return p
		}
		if isFull {
			full = at
		}
	}
	if full < 0 {
		return nil
	}
	f.current = full
	return f.pipes[full]
}

// nextFrame returns the pipe's next frame, in place if it lies in one piece.
func (f *prefetch) nextFrame(p *Pipe) (block.Frame, error) {
	left := p.span.BlockLeft()
	if ready := p.ready(); len(ready) >= block.HeaderSize {
		if size, err := block.FrameSize(ready, left); err == nil && size <= len(ready) {
			p.taken += int64(size)
			frame := block.Frame(ready[:size:size])
			return frame, frame.Verify()
		}
	}
	f.splitter.Reset()
	return f.splitter.Next(left, func(buf []byte, need int) (int, error) { return f.copyOut(p, buf[:need]) })
}

// copyOut fills buf from a pipe, waiting as need be.
func (f *prefetch) copyOut(p *Pipe, buf []byte) (done int, err error) {
	for done < len(buf) && err == nil {
		failure := p.err() // read first, or bytes that arrived just before it could be missed
		n := copy(buf[done:], p.ready())
		if n == 0 && failure != nil {
			return done, failure
		}
		done, p.taken = done+n, p.taken+int64(n)
		p.grant()
		if n == 0 {
			err = f.wait(p)
		}
	}
	return done, err
}

// wait sleeps until any pipe changes. If none does in time, the given pipes fail.
// Only time spent here counts, so a slow reducer cannot cause a peer timeout.
func (f *prefetch) wait(pipes ...*Pipe) error {
	f.timer.Reset(f.Timeout)
	select {
	case <-f.wake:
	case <-f.ctx.Done():
	case <-f.timer.C:
		for _, p := range pipes {
			p.Fail(TimeoutError(f.Timeout))
		}
	}
	return Cancelled(f.ctx)
}

// Close implements [part.Stream].
func (f *prefetch) Close() {
	for _, p := range f.pipes {
		f.finish(p)
	}
	f.splitter.Close()
	f.pipes, f.queued, f.err = nil, nil, net.ErrClosed
}
