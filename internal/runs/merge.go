package runs

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math"

	"github.com/shufflebench/shufflebench/internal/keys"
	"github.com/shufflebench/shufflebench/internal/move"
	"github.com/shufflebench/shufflebench/internal/records"
	"github.com/shufflebench/shufflebench/shuffle"
)

// A source returns a sorted run's next records, valid until its next call, or io.EOF.
type source func() ([]byte, error)

// A cursor is at one record of a run.
type cursor struct {
	next   source
	rest   []byte // starts with the record
	key    []byte
	size   int // of the record; 0 once the run has ended
	layout shuffle.Layout
}

// advance moves on one record, and returns the word that ranks it.
func (c *cursor) advance(ctx context.Context) (uint64, error) {
	for c.rest = c.rest[c.size:]; len(c.rest) == 0; {
		if ctx.Err() != nil {
			return 0, context.Cause(ctx)
		}
		var err error
		if c.rest, err = c.next(); errors.Is(err, io.EOF) {
			c.size = 0
			return math.MaxUint64, nil
		} else if err != nil {
			return 0, err
		}
	}
	keyAt, valueAt, end := c.layout.Span(c.rest)
	c.key, c.size = c.rest[keyAt:valueAt], end
	return keys.Word(c.key), nil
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
	losers  []head
}

func (t *loserTree) less(a, b head) bool {
	if a.word != b.word {
		return a.word < b.word
	}
	x, y := &t.cursors[a.cursor], &t.cursors[b.cursor]
	return x.size > 0 && (y.size == 0 || bytes.Compare(x.key, y.key) < 0)
}

// build fills in the tree under a node, and returns its least head.
func (t *loserTree) build(node int, words []uint64) head {
	if c := node - len(t.cursors); c >= 0 {
		return head{words[c], c}
	}
	a, b := t.build(2*node, words), t.build(2*node+1, words)
	if t.less(b, a) {
		a, b = b, a
	}
	t.losers[node] = b
	return a
}

// replay moves the last winner, with its new word, up to the root, and returns the new winner.
func (t *loserTree) replay(p head) head {
	for node := (len(t.cursors) + p.cursor) / 2; node > 0; node /= 2 {
		other := t.losers[node]
		// Either side is as likely to win, so the swap is made without a branch.
		var swap int
		if other.word < p.word {
			swap = -1
		}
		if other.word == p.word && t.less(other, p) {
			swap = -1
		}
		word, at := (other.word^p.word)&uint64(swap), (other.cursor^p.cursor)&swap
		t.losers[node] = head{other.word ^ word, other.cursor ^ at}
		p = head{p.word ^ word, p.cursor ^ at}
	}
	return p
}

// merge adds the records of all sources to out in key order.
func merge(ctx context.Context, layout shuffle.Layout, sources []source, out *records.Packer) error {
	if len(sources) == 0 {
		return nil
	}
	t := loserTree{cursors: make([]cursor, len(sources)), losers: make([]head, len(sources))}
	words := make([]uint64, len(sources))
	var err error
	for i, next := range sources {
		t.cursors[i] = cursor{next: next, layout: layout}
		if words[i], err = t.cursors[i].advance(ctx); err != nil {
			return err
		}
	}
	for winner := t.build(1, words); out.Err() == nil; winner = t.replay(winner) {
		c := &t.cursors[winner.cursor]
		if c.size == 0 {
			break
		}
		move.Short(out.Extend(1, c.size), c.rest, c.size)
		if winner.word, err = c.advance(ctx); err != nil {
			return err
		}
	}
	return out.Err()
}
