package wire

import (
	"errors"
	"fmt"
	"os"
	"sync"
)

// A ReadFunc reads some bytes into p and, once that is full, into spill. It
// returns their number or an error, never both.
type ReadFunc func(p, spill []byte) (int, error)

const (
	stagingSize = 64 << 10
	// spillSize is how much a read may take past the bytes that have a known
	// pipe. Those are copied, but save a call for each header or small reply.
	spillSize = 4 << 10
)

// A Mux is the client's side of a connection with many tagged replies, without
// the I/O. A server never sends past its credit, so reading never has to wait for
// a reducer, and one that stalls holds up no other.
type Mux struct {
	line Line

	mu      sync.Mutex
	pipes   map[uint32]*Pipe
	lastTag uint32
	err     error

	// The reading goroutine owns the rest.
	staging []byte // the start of a header or of a failure message
	data    Header // Size is what is left of the body
	pipe    *Pipe  // where that goes; nil drops it
}

func newMux() *Mux { return &Mux{pipes: map[uint32]*Pipe{}, staging: make([]byte, 0, stagingSize)} }

// Step reads once and passes on what came. If read never blocks, set direct,
// and it will be given pipes to read into. Any error but read's own
// [ErrWouldBlock] ends the connection.
func (m *Mux) Step(read ReadFunc, direct bool) error {
	spill := m.staging[len(m.staging):cap(m.staging)]
	if direct {
		spill = spill[:spillSize]
	}
	var n, filled int
	var err error
	readDirect := direct && m.data.Size > 0 && m.pipe != nil && m.pipe.Fill(int64(m.data.Size), func(room []byte) int {
		n, err = read(room, spill)
		filled = min(n, len(room))
		m.arrived(filled)
		return filled
	})
	if !readDirect {
		n, err = read(spill, nil)
	}
	if err != nil {
		return err
	}
	rest, err := m.parse(m.staging[:len(m.staging)+n-filled])
	m.staging = append(m.staging[:0], rest...)
	return err
}

// parse returns the end of p that is not yet a message.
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

// Fail ends every reply on the connection, and any that is asked for later.
func (m *Mux) Fail(err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.err == nil {
		m.err = err
	}
	for _, pipe := range m.pipes {
		pipe.Fail(m.err)
	}
	clear(m.pipes)
}

func (m *Mux) open(span Span, pipe *Pipe) Feed {
	m.mu.Lock()
	m.lastTag++
	tag, err := m.lastTag, m.err
	if err == nil {
		m.pipes[tag] = pipe
	}
	m.mu.Unlock()
	if err != nil {
		pipe.Fail(err)
	} else {
		m.line.Send(AppendRequest(nil, tag, span, pipe.granted.Load()))
	}
	return taggedFeed{m, tag}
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
		m.line.Send(Header{Kind: KindCancel, Tag: tag}.Append(nil))
	}
	return pipe
}

func (m *Mux) load() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return len(m.pipes)
}

func (m *Mux) failed() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.err != nil
}

type taggedFeed struct {
	mux *Mux
	tag uint32
}

func (f taggedFeed) More(size int) { f.mux.line.Send(Header{KindCredit, f.tag, size}.Append(nil)) }

// Stop gives up on a connection that went quiet, so that a retry gets another.
func (f taggedFeed) Stop(cause error) {
	if errors.Is(cause, os.ErrDeadlineExceeded) {
		f.mux.Fail(cause)
		f.mux.line.Hangup()
	}
	f.mux.drop(f.tag, true)
}
