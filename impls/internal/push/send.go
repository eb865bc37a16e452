package push

import (
	"cmp"
	"context"
	"io"
	"net"
	"time"

	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/block"
	"github.com/shufflebench/shufflebench/shuffle/memory"
	"github.com/shufflebench/shufflebench/shuffle/part"
)

// push sends each block to the executor that will reduce it. Only a failure to read the task's own output
// is an error: a block that does not arrive is fetched later.
func (p *pusher) push(ctx context.Context, task shuffle.MapTask, mem *memory.Grant, written part.Written) error {
	extents, err := written.Output.Extents(nil, firstBlock(written.Blocks))
	if err != nil || len(extents) == 0 {
		return err
	}
	// The sort writer lays its blocks end to end.
	extents[0].Size = written.Blocks.Bytes()
	reader := block.NewReader(mem, 4*p.host.FrameSize())
	defer reader.Close()
	reader.Reset(extents)
	next := framesOf(reader)

	s := sender{pusher: p, ctx: ctx, mem: mem, peers: p.peers[task.Slot]}
	for e := range written.Blocks.All() {
		l := label{block.ID{Map: int32(task.Map), Attempt: int32(task.Attempt), Number: int32(e.Number)}, e.Size}
		if err = cmp.Or(s.send(l, next), ctx.Err()); err != nil {
			break
		}
	}
	s.finish(err == nil)
	return cmp.Or(context.Cause(ctx), err)
}

func firstBlock(blocks shuffle.Index) int {
	for e := range blocks.All() {
		return e.Number
	}
	return 0
}

// A sender makes the pushes of one map attempt.
type sender struct {
	*pusher
	ctx    context.Context
	mem    *memory.Grant
	peers  []peer // of the task's slot
	opened []*peer
	label  [maxLabelSize]byte
}

func (s *sender) send(l label, next nextFrame) error {
	home := s.host.Job.Home(int(l.Number))
	labelFrame := l.frame(&s.label)
	if home == s.host.ID {
		return s.merge(l, labelFrame, next)
	}
	to := s.open(home)
	to.write(labelFrame)
	return l.frames(next, func(frame block.Frame) error {
		to.write(frame)
		return nil
	})
}

// open starts the push to an executor, unless it has started.
func (s *sender) open(executor int) *peer {
	to := &s.peers[executor]
	if to.buf != nil {
		return to
	}
	if to.conn == nil && !to.timedOut {
		ctx, cancel := context.WithTimeout(s.ctx, s.peerTimeout)
		conn, err := s.host.Network.Dial(ctx, executor, service)
		if to.timedOut = ctx.Err() != nil && s.ctx.Err() == nil; err == nil {
			to.conn = conn
		}
		cancel()
	}
	if conn := to.conn; conn != nil {
		s.host.Counters.Requests.Add(1)
		to.unwatch = context.AfterFunc(s.ctx, func() { _ = conn.Close() })
	}
	size := min(s.mem.Share()/4/int64(len(s.peers)), int64(4*s.host.FrameSize()))
	to.buf = s.mem.Force(max(int(size), maxLabelSize))[:1]
	to.buf[0] = opening
	s.opened = append(s.opened, to)
	return to
}

// finish ends every push before it waits for any answer, so that the waits overlap.
func (s *sender) finish(complete bool) {
	for _, to := range s.opened {
		if !complete {
			to.hangUp()
		}
		to.write(label{}.frame(&s.label))
		to.flush(nil)
	}
	for _, to := range s.opened {
		to.awaitAnswer()
		if to.unwatch != nil && !to.unwatch() {
			to.hangUp()
		}
		s.mem.Free(to.buf)
		to.buf, to.unwatch = nil, nil
	}
}

// A peer is one slot's connection to another executor. After a failure it drops
// what it is given, and the slot's next task dials again.
type peer struct {
	timeout time.Duration
	conn    net.Conn
	// A peer that has timed out is not tried again, so that it cannot hold up every task.
	timedOut bool

	// These last for one push.
	buf     []byte
	unwatch func() bool
}

func (p *peer) write(frame []byte) {
	if len(frame) > min(cap(p.buf)-len(p.buf), cap(p.buf)/8) {
		p.flush(frame)
	} else {
		p.buf = append(p.buf, frame...)
	}
}

// flush sends the buffer and then a frame, which is not copied.
func (p *peer) flush(frame []byte) {
	pieces := net.Buffers{p.buf, frame}
	p.buf = p.buf[:0]
	p.do(func() error {
		_, err := pieces.WriteTo(p.conn)
		return err
	})
}

func (p *peer) awaitAnswer() {
	p.do(func() error {
		_, err := io.ReadFull(p.conn, p.buf[:1])
		return err
	})
}

func (p *peer) do(step func() error) {
	if p.conn == nil {
		return
	}
	deadline := time.Now().Add(p.timeout)
	if p.conn.SetDeadline(deadline) != nil || step() != nil {
		p.timedOut = !time.Now().Before(deadline)
		p.hangUp()
	}
}

func (p *peer) hangUp() {
	if p.conn != nil {
		_ = p.conn.Close() // nothing depends on what was sent
		p.conn = nil
	}
}
