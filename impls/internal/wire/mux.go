package wire

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
)

// A ReadFunc reads some bytes into p and, once that is full, into overflow. It
// returns their number or an error, never both.
type ReadFunc func(p, overflow []byte) (int, error)

// A WriteFunc writes some of p, and returns how much.
type WriteFunc func(p []byte) (int, error)

const (
	stagingSize = 64 << 10
	// overflowSize is how much a direct read may take beyond the current message.
	// Those bytes must be copied, but that saves a read for each header or small reply.
	overflowSize = 4 << 10
)

// A Mux is the client's side of a connection with many tagged replies, without
// the I/O. A server never sends past its credit, so reading never has to wait for
// a reducer, and one that stalls holds up no other.
type Mux struct {
	ctx    context.Context // ends with the connection, and its cause says why
	hangUp context.CancelCauseFunc

	sendMu sync.Mutex
	try    WriteFunc // nil until connected
	unsent []byte    // what Send is writing, and what waits behind it
	wake   chan struct{}

	mu      sync.Mutex
	pipes   map[uint32]*Pipe
	lastTag uint32

	// The reading goroutine owns the rest.
	staging []byte // the start of a header or of a failure message
	data    Header // of the current data message; Size is what is left of its body
	pipe    *Pipe  // where the body goes; if nil, it is dropped
}

func newMux(ctx context.Context) *Mux {
	m := &Mux{wake: make(chan struct{}, 1), pipes: map[uint32]*Pipe{}, staging: make([]byte, 0, stagingSize)}
	m.ctx, m.hangUp = context.WithCancelCause(ctx)
	return m
}

// Send writes messages until the connection ends, and returns why. A reducer offers
// its message to try itself, so try must not block; it may be nil. Send passes
// what try has left to write, which must take it all. The calls never overlap.
func (m *Mux) Send(try, write WriteFunc) error {
	m.sendMu.Lock()
	m.try = try
	m.sendMu.Unlock()
	for {
		select {
		case <-m.wake:
		case <-m.ctx.Done():
			return context.Cause(m.ctx)
		}
		m.sendMu.Lock()
		batch := m.unsent
		m.sendMu.Unlock()
		if len(batch) == 0 {
			continue
		}
		if _, err := write(batch); err != nil {
			return err
		}
		m.sendMu.Lock()
		m.unsent = m.unsent[len(batch):]
		m.sendMu.Unlock()
	}
}

func (m *Mux) send(message []byte) {
	m.sendMu.Lock()
	defer m.sendMu.Unlock()
	if m.try != nil && len(m.unsent) == 0 {
		n, _ := m.try(message) // after an error the message is queued, and Send meets the error again
		message = message[n:]
	}
	if len(message) > 0 {
		m.unsent = append(m.unsent, message...)
		Signal(m.wake)
	}
}

// Step calls read once and delivers what came. If read never blocks, set direct,
// and it will read straight into the pipes. After any error but [ErrWouldBlock],
// the connection is of no more use.
func (m *Mux) Step(read ReadFunc, direct bool) error {
	overflow := m.staging[len(m.staging):cap(m.staging)]
	if direct {
		overflow = overflow[:overflowSize]
	}
	var n, filled int
	var err error
	readDirect := direct && m.data.Size > 0 && m.pipe != nil && m.pipe.Fill(int64(m.data.Size), func(room []byte) int {
		n, err = read(room, overflow)
		filled = min(n, len(room))
		m.arrived(filled)
		return filled
	})
	if !readDirect {
		n, err = read(overflow, nil)
	}
	if err != nil {
		return err
	}
	rest, err := m.parse(m.staging[:len(m.staging)+n-filled])
	m.staging = append(m.staging[:0], rest...)
	return err
}

// parse handles the messages in p, and returns the incomplete one at its end.
func (m *Mux) parse(p []byte) ([]byte, error) {
	for len(p) > 0 {
		if m.data.Size > 0 {
			p = p[m.deliver(p[:min(len(p), m.data.Size)]):]
			continue
		}
		if len(p) < HeaderSize {
			break
		}
		h, err := ParseHeader(p)
		if err != nil {
			return nil, err
		}
		switch h.Kind {
		case KindData:
			m.data, m.pipe, p = h, m.find(h.Tag), p[HeaderSize:]
			if m.pipe != nil && int64(h.Size) > m.pipe.Room() {
				return nil, fmt.Errorf("%w: a reply passes its credit", ErrProtocol)
			}
		case KindFailure:
			if len(p) < HeaderSize+h.Size {
				return p, nil
			}
			if pipe := m.drop(h.Tag, true); pipe != nil {
				pipe.Fail(ParseFailure(p[HeaderSize:][:h.Size]))
			}
			p = p[HeaderSize+h.Size:]
		default:
			return nil, h.Unexpected()
		}
	}
	return p, nil
}

// deliver takes some of a data message's body, and returns how much.
func (m *Mux) deliver(body []byte) int {
	n := len(body)
	copied := m.pipe != nil && m.pipe.Fill(int64(n), func(room []byte) int {
		n = copy(room, body)
		m.arrived(n)
		return n
	})
	if !copied {
		m.data.Size -= n
	}
	return n
}

// arrived closes a tag before the reducer can see its last bytes, so that the
// reducer's next request finds the connection idle.
func (m *Mux) arrived(size int) {
	m.data.Size -= size
	if m.pipe.received.Load()+int64(size) == m.pipe.size {
		m.drop(m.data.Tag, false)
	}
}

// Fail ends the connection, every reply on it, and any that is asked for later.
func (m *Mux) Fail(err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.hangUp(err)
	for _, pipe := range m.pipes {
		pipe.Fail(context.Cause(m.ctx))
	}
	clear(m.pipes)
}

func (m *Mux) open(span Span, pipe *Pipe) Producer {
	m.mu.Lock()
	m.lastTag++
	tag := m.lastTag
	m.pipes[tag] = pipe
	m.mu.Unlock()
	if err := context.Cause(m.ctx); err != nil {
		pipe.Fail(err)
	} else {
		m.send(AppendRequest(nil, tag, span, pipe.granted.Load()))
	}
	return openTag{m, tag}
}

func (m *Mux) find(tag uint32) *Pipe {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.pipes[tag]
}

// drop closes a tag if it is open, and returns its pipe.
func (m *Mux) drop(tag uint32, tellServer bool) *Pipe {
	m.mu.Lock()
	pipe := m.pipes[tag]
	delete(m.pipes, tag)
	m.mu.Unlock()
	if pipe != nil && tellServer {
		m.send(Header{Kind: KindCancel, Tag: tag}.Append(nil))
	}
	return pipe
}

func (m *Mux) load() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return len(m.pipes)
}

func (m *Mux) failed() bool { return m.ctx.Err() != nil }

// An openTag is the [Producer] of one request's reply.
type openTag struct {
	mux *Mux
	tag uint32
}

func (t openTag) More(size int) { t.mux.send(Header{KindCredit, t.tag, size}.Append(nil)) }

// Stop closes a connection that timed out, so that a retry gets another.
func (t openTag) Stop(cause error) {
	if errors.Is(cause, os.ErrDeadlineExceeded) {
		t.mux.Fail(cause)
	}
	t.mux.drop(t.tag, true)
}
