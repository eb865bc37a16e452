package runs

import (
	"bytes"
	"context"
	"math"

	"github.com/shufflebench/shufflebench/internal/keys"
	"github.com/shufflebench/shufflebench/internal/move"
	"github.com/shufflebench/shufflebench/internal/records"
	"github.com/shufflebench/shufflebench/internal/spill"
	"github.com/shufflebench/shufflebench/shuffle"
)

// A cursor is at one record of a run, which is on disk or in memory.
type cursor struct {
	layout   shuffle.Layout
	onDisk   *spill.Reader
	inMemory [][]byte // the pieces that follow rest
	rest     []byte   // starts with the record
	key      []byte
	size     int // of the record; 0 once the run has ended
}

// advance moves on one record, and returns the word that ranks it.
func (c *cursor) advance(ctx context.Context) (uint64, error) {
	if c.rest = c.rest[c.size:]; len(c.rest) == 0 {
		if err := c.refill(ctx); len(c.rest) == 0 {
			c.size = 0
			return math.MaxUint64, err
		}
	}
	keyAt, valueAt, end := c.layout.Span(c.rest)
	c.key, c.size = c.rest[keyAt:valueAt], end
	return keys.Word(c.key), nil
}

// refill puts the run's next records in rest, unless the run has ended or there is an error.
func (c *cursor) refill(ctx context.Context) error {
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case c.onDisk != nil:
		b, _, err := c.onDisk.Next()
		c.rest = b.Data
		return err
	case len(c.inMemory) > 0:
		c.rest, c.inMemory = c.inMemory[0], c.inMemory[1:]
	}
	return nil
}

// A head is a cursor's number and the [keys.Word] of its record, which decides most comparisons.
type head struct {
	word   uint64
	cursor int
}

// A loserTree finds the cursor with the least key. Node i holds the loser of the
// comparison between its children, 2i and 2i+1, and cursor c is leaf len(cursors)+c.
type loserTree struct {
	cursors []cursor
	nodes   []head
}

func (t *loserTree) less(a, b head) bool {
	if a.word != b.word {
		return a.word < b.word
	}
	x, y := &t.cursors[a.cursor], &t.cursors[b.cursor]
	return x.size > 0 && (y.size == 0 || bytes.Compare(x.key, y.key) < 0)
}

// build fills in the tree under a node, and returns its least head.
func (t *loserTree) build(node int) head {
	if node >= len(t.cursors) {
		return t.nodes[node]
	}
	a, b := t.build(2*node), t.build(2*node+1)
	if t.less(b, a) {
		a, b = b, a
	}
	t.nodes[node] = b
	return a
}

// replay moves the last winner, with its new word, up to the root, and returns the new winner.
func (t *loserTree) replay(p head) head {
	for node := (len(t.cursors) + p.cursor) / 2; node > 0; node /= 2 {
		other := t.nodes[node]
		// Either side is as likely to win, so the swap is made without a branch.
		var swap int
		if other.word < p.word {
			swap = -1
		}
		if other.word == p.word && t.less(other, p) {
			swap = -1
		}
		word, at := (other.word^p.word)&uint64(swap), (other.cursor^p.cursor)&swap
		t.nodes[node] = head{other.word ^ word, other.cursor ^ at}
		p = head{p.word ^ word, p.cursor ^ at}
	}
	return p
}

// merge emits the records of the cursors' runs in key order. There must be a cursor.
func (s *Set) merge(ctx context.Context, cursors []cursor, emit func(shuffle.Batch) error) (err error) {
	t := loserTree{cursors, make([]head, len(cursors), 2*len(cursors))}
	for i := range cursors {
		word, err := cursors[i].advance(ctx)
		if err != nil {
			return err
		}
		t.nodes = append(t.nodes, head{word, i})
	}
	out := records.NewPacker(s.Memory, s.Layout, s.Env.FrameSize(), emit)
	for winner := t.build(1); out.Err() == nil; winner = t.replay(winner) {
		c := &cursors[winner.cursor]
		if c.size == 0 {
			break
		}
		move.Short(out.Extend(1, c.size), c.rest, c.size)
		if winner.word, err = c.advance(ctx); err != nil {
			break
		}
	}
	return out.Finish(err)
}
