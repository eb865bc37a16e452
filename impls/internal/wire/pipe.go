package wire

import (
	"sync"
	"sync/atomic"

	"github.com/shufflebench/shufflebench/shuffle"
)

// A Pipe carries one reply from the goroutine that reads it to the reducer's,
// through a ring in the task's memory. The reducer grants room as it frees it.
type Pipe struct {
	size    int64
	wake    chan<- struct{}
	counter *shuffle.Counter

	received, granted atomic.Int64
	failure           atomic.Pointer[error]

	mu   sync.Mutex // held while the ring is written
	ring []byte     // nil once the reducer has taken it back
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
	if p.ring == nil {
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

func (p *Pipe) shut() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.ring = nil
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
	// Stop ends the producer, finished or not. Cause is the error that the pipe
	// failed with, if any.
	Stop(cause error)
}
