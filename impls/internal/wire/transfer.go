package wire

import "github.com/shufflebench/shufflebench/shuffle/block"

// A transfer is a span that has been asked for. A retry gives it a new pipe and
// producer on the same ring.
type transfer struct {
	span     Span
	ring     []byte
	pipe     *Pipe
	producer Producer // nil once stopped
	taken    int64    // of the pipe's bytes
}

// ready is the bytes that have arrived and are not taken, up to the ring's end.
func (t *transfer) ready() []byte {
	rest := t.ring[t.taken%int64(len(t.ring)):]
	return rest[:min(int64(len(rest)), t.pipe.received.Load()-t.taken)]
}

// hasFrame reports whether the next frame has arrived, or enough of it to be refused.
func (t *transfer) hasFrame() bool {
	have, left := t.pipe.received.Load()-t.taken, t.span.BlockLeft()
	if have < block.HeaderSize {
		return have >= left
	}
	var header [block.HeaderSize]byte
	n := copy(header[:], t.ready())
	copy(header[n:], t.ring)
	size, err := block.FrameSize(header[:], left)
	return err != nil || int64(size) <= have
}

// grant lets the producer reuse the room of the bytes taken. To keep credit messages
// few, it waits until that is a quarter of the ring or the rest of the reply.
func (t *transfer) grant() {
	upTo := min(t.taken+int64(len(t.ring)), t.pipe.size)
	if more := int(upTo - t.pipe.granted.Load()); more > 0 && (more >= len(t.ring)/4 || upTo == t.pipe.size) {
		t.pipe.granted.Store(upTo)
		t.producer.More(more)
	}
}

// stop returns once no other goroutine can touch the ring.
func (t *transfer) stop() {
	if t.producer == nil {
		return
	}
	var cause error
	if failure := t.pipe.failure.Load(); failure != nil {
		cause = *failure
	}
	t.producer.Stop(cause)
	t.producer = nil
	t.pipe.shut()
}
