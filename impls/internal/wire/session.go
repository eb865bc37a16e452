package wire

import (
	"bytes"
	"fmt"
	"slices"
	"sync"

	"github.com/shufflebench/shufflebench/shuffle/block"
)

// A Session is the server's side of one connection, without the I/O. One
// goroutine may call Receive while another calls Next.
type Session struct {
	store   *block.Store
	partial bytes.Buffer // the start of a message

	mu    sync.Mutex
	open  map[uint32]*reply
	turns []*reply // those with credit, in the order in which they will send
}

// NewSession returns a session that serves a store.
func NewSession(store *block.Store) *Session {
	return &Session{store: store, open: map[uint32]*reply{}}
}

// Receive takes bytes from the client, cut anywhere. An error ends the connection.
func (s *Session) Receive(p []byte) error {
	s.partial.Write(p)
	for s.partial.Len() >= HeaderSize {
		h, err := ParseHeader(s.partial.Bytes())
		if err != nil {
			return err
		}
		end := HeaderSize
		if h.Kind == KindRequest {
			end += h.Size
		}
		if s.partial.Len() < end {
			break
		}
		if err := s.handle(h, s.partial.Next(end)[HeaderSize:]); err != nil {
			return err
		}
	}
	return nil
}

// handle ignores credit and cancels for unknown tags, since the client may have sent
// them just as the reply ended.
func (s *Session) handle(h Header, body []byte) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	r := s.open[h.Tag]
	switch h.Kind {
	case KindRequest:
		if r != nil || len(s.open) == maxOpenTags {
			return fmt.Errorf("%w: tag %d is in use, or %d requests are open", ErrProtocol, h.Tag, maxOpenTags)
		}
		added, err := parseRequest(h.Tag, body, s.store)
		if err != nil {
			return err
		}
		s.open[h.Tag] = added
		s.queue(added)
	case KindCredit:
		if r != nil {
			starved := r.credit == 0
			if r.credit += int64(h.Size); starved {
				s.queue(r)
			}
		}
	case KindCancel:
		delete(s.open, h.Tag)
		s.turns = slices.DeleteFunc(s.turns, func(other *reply) bool { return other == r })
	default:
		return h.Unexpected()
	}
	return nil
}

func (s *Session) queue(r *reply) {
	if r.credit > 0 {
		s.turns = append(s.turns, r)
	}
}

// Next makes c the next message, with at most limit bytes of blocks, and reports
// whether there was one. Replies take turns. With zeroCopy, large file extents
// are left unread, and only a [Sender] can write the chunk.
func (s *Session) Next(c *Chunk, limit int, zeroCopy bool) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.turns) == 0 {
		return false
	}
	r := s.turns[0]
	s.turns = slices.Delete(s.turns, 0, 1)
	if r.fill(c, min(int64(limit), r.credit), zeroCopy) {
		s.queue(r)
	} else {
		delete(s.open, r.tag)
	}
	return true
}
