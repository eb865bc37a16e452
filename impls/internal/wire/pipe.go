package wire

import (
	"sync"
	"sync/atomic"

	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/block"
)

// A Pipe carries one reply from the goroutine that reads it to the reducer's,
// through a ring in the task's memory. The reducer grants room as it frees it.
type Pipe struct {
	size    int64
	ring    []byte
	wake    chan<- struct{}
	counter *shuffle.Counter

	received, granted atomic.Int64
	failure           atomic.Pointer[error]

	mu   sync.Mutex // held while the ring is written
	shut bool       // the reducer has taken the ring back

	// The reducer owns the rest.
	span     Span
	producer Producer
	taken    int64 // of the bytes received
}

// Room is how many more bytes the pipe can take now.
func (p *Pipe) Room() int64 { return p.granted.Load() - p.received.Load() }

// Complete reports whether the whole reply has arrived.
func (p *Pipe) Complete() bool { return p.received.Load() == p.size }

// Fill passes write up to limit bytes of the ring, and write returns how many it
// filled. Limit must be within Room. Fill returns false if the reducer has closed
// its fetch. Closing waits for a write that is under way.
func (p *Pipe) Fill(limit int64, write func(room []byte) int) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.shut {
		return false
	}
	room := p.ring[p.received.Load()%int64(len(p.ring)):]
	if n := int64(write(room[:min(int64(len(room)), limit)])); n > 0 {
		p.counter.Add(n)
		p.received.Add(n)
		Signal(p.wake)
	}
	return true
}

// Fail ends the reply. The reducer sees the first error, after the frames before it.
func (p *Pipe) Fail(err error) {
	p.failure.CompareAndSwap(nil, &err)
	Signal(p.wake)
}

func (p *Pipe) err() error {
	if failure := p.failure.Load(); failure != nil {
		return *failure
	}
	return nil
}

// ready is the bytes that have arrived and are not taken, up to the ring's end.
func (p *Pipe) ready() []byte {
	rest := p.ring[p.taken%int64(len(p.ring)):]
	return rest[:min(int64(len(rest)), p.received.Load()-p.taken)]
}

// hasFrame reports whether the next frame has arrived, or enough of it to be refused.
func (p *Pipe) hasFrame() bool {
	have, left := p.received.Load()-p.taken, p.span.BlockLeft()
	if have < block.HeaderSize {
		return have >= left
	}
	var header [block.HeaderSize]byte
	n := copy(header[:], p.ready())
	copy(header[n:], p.ring)
	size, err := block.FrameSize(header[:], left)
	return err != nil || int64(size) <= have
}

// grant lets the producer reuse the room of the bytes taken. To keep credit messages
// few, it waits until that is a quarter of the ring or the rest of the reply.
func (p *Pipe) grant() {
	upTo := min(p.taken+int64(len(p.ring)), p.size)
	if more := int(upTo - p.granted.Load()); more > 0 && (more >= len(p.ring)/4 || upTo == p.size) {
		p.granted.Store(upTo)
		p.producer.More(more)
	}
}

// stop returns once no other goroutine can touch the ring.
func (p *Pipe) stop() {
	p.producer.Stop(p.err())
	p.mu.Lock()
	defer p.mu.Unlock()
	p.shut = true
}

// Signal wakes the receiver of a channel of capacity 1, and never blocks.
func Signal(wake chan<- struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}

// A Producer is whatever fills one pipe. Only the reducer calls it.
type Producer interface {
	// More says that the pipe's Room has grown by size bytes.
	More(size int)
	// Stop ends the producer, finished or not, and may be called again. Cause is
	// the error that the pipe failed with, if any.
	Stop(cause error)
}
