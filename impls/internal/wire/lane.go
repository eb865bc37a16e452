package wire

import "github.com/shufflebench/shufflebench/shuffle/block"

// A lane is one open span. A retry gives it a new pipe and feed on the same ring.
type lane struct {
	span  Span
	ring  []byte
	pipe  *Pipe
	feed  Feed  // nil once stopped
	taken int64 // of the pipe's bytes
}

// ready is the bytes that have arrived and are not taken, up to the ring's end.
func (l *lane) ready() []byte {
	rest := l.ring[l.taken%int64(len(l.ring)):]
	return rest[:min(int64(len(rest)), l.pipe.received.Load()-l.taken)]
}

// hasFrame reports whether the next frame has arrived, or enough of it to be refused.
func (l *lane) hasFrame() bool {
	have, left := l.pipe.received.Load()-l.taken, l.span.BlockLeft()
	if have < block.HeaderSize {
		return have >= left
	}
	var header [block.HeaderSize]byte
	n := copy(header[:], l.ready())
	copy(header[n:], l.ring)
	size, err := block.FrameSize(header[:], left)
	return err != nil || int64(size) <= have
}

// grant gives the feed the room of the bytes taken, a quarter of the ring at a time.
func (l *lane) grant() {
	upTo := min(l.taken+int64(len(l.ring)), l.pipe.size)
	if more := int(upTo - l.pipe.granted.Load()); more > 0 && (more >= len(l.ring)/4 || upTo == l.pipe.size) {
		l.pipe.granted.Store(upTo)
		l.feed.More(more)
	}
}

// stop returns once no other goroutine can touch the ring.
func (l *lane) stop() {
	if l.feed == nil {
		return
	}
	var cause error
	if failure := l.pipe.failure.Load(); failure != nil {
		cause = *failure
	}
	l.feed.Stop(cause)
	l.feed = nil
	l.pipe.shut()
}
