// Package records holds records within a budget, and orders them.
//
// A [Buffer] takes batches until the budget refuses. It then gives them back
// sorted, grouped or by partition, or indexes them as a [Lookup] for a join. It
// sorts an [Entry] for each record, with [SortByKey], and not the records
// themselves. A [Packer] collects the results into batches.
package records

import (
	"math"

	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/memory"
)

const (
	// workPerRecord is charged for each record as it is added, so that there is always room to sort.
	workPerRecord = 2 * EntrySize
	// A lent batch smaller than this costs more to keep track of than to copy.
	minLent = 1 << 10
)

// Pairs is the layout whose records fit in an Entry, and so are sorted with no indirection.
var Pairs = shuffle.Layout{Key: 8, Value: 8}

// A Buffer holds records of one layout.
type Buffer struct {
	mem       *memory.Grant
	layout    shuffle.Layout
	batchSize int
	arena     *Arena
	pieces    [][]byte // runs of whole records, in the arena or lent
	copying   bool     // the last piece ends where the arena's free room starts
	len       int
	bytes     int64
}

// NewBuffer returns an empty buffer that emits batches of batchSize bytes.
func NewBuffer(mem *memory.Grant, layout shuffle.Layout, batchSize int) *Buffer {
	return &Buffer{mem: mem, layout: layout, batchSize: batchSize, arena: NewArena(mem, 2*batchSize)}
}

// Add takes records until the budget refuses, and returns the rest. An empty
// buffer takes at least one. A lent batch must stay valid until Reset.
func (b *Buffer) Add(batch shuffle.Batch, lent bool) (rest shuffle.Batch) {
	lent = lent && len(batch.Data) >= minLent
	for batch.Len > 0 {
		head, tail := batch.Cut(b.arena.Room())
		if lent || head.Len == 0 {
			head, tail = batch.CutSome(b.batchSize)
		}
		if !b.add(head, lent) {
			break
		}
		batch = tail
	}
	return batch
}

func (b *Buffer) add(batch shuffle.Batch, lent bool) bool {
	work := batch.Len * workPerRecord
	if b.len == 0 {
		b.mem.Charge(int64(work))
	} else if b.len+batch.Len > math.MaxInt32 || !b.mem.TryCharge(work) {
		return false
	}
	if lent {
		b.pieces, b.copying = append(b.pieces, batch.Data), false
	} else if !b.copy(batch.Data) {
		b.mem.Charge(-int64(work))
		return false
	}
	b.len += batch.Len
	b.bytes += int64(len(batch.Data))
	return true
}

func (b *Buffer) copy(data []byte) bool {
	extends := b.copying && len(data) <= b.arena.Room()
	piece, _, ok := b.arena.Take(len(data), b.len == 0)
	if !ok {
		return false
	}
	copy(piece, data)
	if extends {
		last := &b.pieces[len(b.pieces)-1]
		*last = (*last)[:len(*last)+len(data)]
	} else {
		b.pieces, b.copying = append(b.pieces, piece), true
	}
	return true
}

// Len is the number of records held.
func (b *Buffer) Len() int { return b.len }

// Footprint is the size of the records, with the room kept for sorting them.
func (b *Buffer) Footprint() int64 { return b.bytes + int64(b.len)*workPerRecord }

// Reset empties the buffer and frees its memory.
func (b *Buffer) Reset() {
	b.mem.Charge(-int64(b.len) * workPerRecord)
	b.arena.Reset()
	clear(b.pieces)
	b.pieces, b.copying, b.len, b.bytes = b.pieces[:0], false, 0, 0
}

// workspace allocates two entries per record, in place of the charge for workPerRecord.
func (b *Buffer) workspace() (entries, spare []Entry, free func()) {
	size := b.len * workPerRecord
	b.mem.Charge(-int64(size))
	buf := b.mem.Force(size)
	all := View[Entry](buf)
	return all[:b.len], all[b.len:], func() {
		b.mem.Free(buf)
		b.mem.Charge(int64(size))
	}
}

// from returns the bytes from a record on. A ref is a piece and an offset.
func (b *Buffer) from(ref uint64) []byte { return b.pieces[ref>>32][uint32(ref):] }

func (b *Buffer) key(ref uint64) []byte {
	data := b.from(ref)
	keyAt, valueAt, _ := b.layout.Span(data)
	return data[keyAt:valueAt]
}
