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

// An Inflow is the way that a design reads ahead of its reducers.
type Inflow struct {
	Timeout time.Duration
	Retries int
	// Arrived counts the bytes that enter pipes.
	Arrived *shuffle.Counter
	// Open starts to fill a pipe with a span, and returns at once.
	Open func(span Span, pipe *Pipe) Feed
}

// Start opens the spans in order, as far as limit bytes of buffers allow, such
// that at least width of them can be open at once.
func (f *Inflow) Start(ctx context.Context, mem *memory.Grant, spans []Span, limit int64, width int) part.Stream {
	in := &inbox{
		Inflow: f, ctx: ctx, mem: mem, queued: spans, limit: limit,
		window:   limit / int64(max(min(width, len(spans)), 1)),
		splitter: block.NewSplitter(mem, 0),
		wake:     make(chan struct{}, 1),
	}
	in.launch()
	return in
}

// An inbox is the reducer's end of a fetch's pipes.
type inbox struct {
	*Inflow
	ctx                 context.Context
	mem                 *memory.Grant
	limit, window, held int64

	queued   []Span
	lanes    []*lane
	turn     int             // the lane to look at first
	lent     *lane           // the lane of the frame that the reducer has
	splitter *block.Splitter // joins a frame that is not in one piece in its ring
	outsized bool            // the splitter has grown past the limit
	wake     chan struct{}
	timer    *time.Timer
	err      error
}

func (in *inbox) launch() {
	for len(in.queued) > 0 {
		size := min(in.queued[0].Size(), in.window)
		if in.held+size > in.limit {
			return
		}
		l := &lane{span: in.queued[0], ring: in.mem.Force(int(size))}
		in.queued, in.lanes, in.held = in.queued[1:], append(in.lanes, l), in.held+size
		in.open(l)
	}
}

func (in *inbox) open(l *lane) {
	l.pipe, l.taken = &Pipe{size: l.span.Size(), ring: l.ring, wake: in.wake, counter: in.Arrived}, 0
	l.pipe.granted.Store(min(l.pipe.size, int64(len(l.ring))))
	l.feed = in.Open(l.span, l.pipe)
}

func (in *inbox) retire(l *lane) {
	l.stop()
	in.mem.Free(l.ring)
	in.held -= int64(len(l.ring))
}

// Next implements [part.Stream].
func (in *inbox) Next() (int, block.Frame, error) {
	if in.err == nil {
		in.err = Cancelled(in.ctx)
	}
	if in.err == nil && in.lent != nil {
		in.reclaim()
	}
	for in.err == nil {
		if len(in.lanes) == 0 {
			return 0, nil, io.EOF
		}
		l := in.pick()
		if l == nil {
			in.err = in.wait(in.lanes...)
			continue
		}
		frame, err := in.cut(l)
		if err == nil {
			in.lent = l
			return l.span.Advance(int64(len(frame))), frame, nil
		}
		l.stop()
		if in.err = l.span.Retry(in.ctx, err, in.Retries); in.err == nil {
			in.open(l)
		}
	}
	return 0, nil, in.err
}

// reclaim reuses the room of the frame that the reducer has finished with.
func (in *inbox) reclaim() {
	l := in.lent
	in.lent = nil
	if in.outsized {
		in.splitter.Close()
		in.outsized = false
	}
	if l.span.Size() > 0 {
		l.grant()
		return
	}
	in.retire(l)
	in.lanes = slices.Delete(in.lanes, in.turn, in.turn+1)
	in.launch()
}

// pick returns a lane whose next frame or error is here. Failing that, it
// returns one whose frame cannot arrive until some of it leaves the ring.
func (in *inbox) pick() *lane {
	full := -1
	for i := range in.lanes {
		at := (in.turn + i) % len(in.lanes)
		l := in.lanes[at]
		isFull := l.pipe.Room() == 0
		if l.pipe.failure.Load() != nil || l.hasFrame() {
			in.turn = at
			return l
		}
		if isFull {
			full = at
		}
	}
	if full < 0 {
		return nil
	}
	in.turn = full
	return in.lanes[full]
}

// cut returns the lane's next frame, in place if it lies in one piece.
func (in *inbox) cut(l *lane) (block.Frame, error) {
	left := l.span.BlockLeft()
	if ready := l.ready(); len(ready) >= block.HeaderSize {
		if size, err := block.FrameSize(ready, left); err == nil && size <= len(ready) {
			l.taken += int64(size)
			frame := block.Frame(ready[:size:size])
			return frame, frame.Verify()
		}
	}
	in.splitter.Reset()
	frame, err := in.splitter.Next(left, func(p []byte, need int) (int, error) { return in.copyOut(l, p[:need]) })
	in.outsized = in.outsized || int64(len(frame)) > in.limit
	return frame, err
}

// copyOut fills p from a lane, waiting as need be.
func (in *inbox) copyOut(l *lane, p []byte) (int, error) {
	for done := 0; done < len(p); {
		failure := l.pipe.failure.Load() // before the bytes, so that none ahead of it are missed
		n := copy(p[done:], l.ready())
		done, l.taken = done+n, l.taken+int64(n)
		switch {
		case n > 0:
			l.grant()
		case failure != nil:
			return done, *failure
		default:
			l.grant()
			if err := in.wait(l); err != nil {
				return done, err
			}
		}
	}
	return len(p), nil
}

// wait sleeps until any pipe changes. If none does in time, the lanes fail. The
// clock runs only here, so a slow reducer is never taken for a quiet peer.
func (in *inbox) wait(lanes ...*lane) error {
	if in.timer == nil {
		in.timer = time.NewTimer(in.Timeout)
	}
	in.timer.Reset(in.Timeout)
	defer in.timer.Stop()
	select {
	case <-in.wake:
	case <-in.ctx.Done():
	case <-in.timer.C:
		for _, l := range lanes {
			l.pipe.Fail(Quiet(in.Timeout))
		}
	}
	return Cancelled(in.ctx)
}

// Close implements [part.Stream].
func (in *inbox) Close() {
	for _, l := range in.lanes {
		in.retire(l)
	}
	in.splitter.Close()
	in.lanes, in.queued, in.err = nil, nil, net.ErrClosed
}
