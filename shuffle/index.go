package shuffle

import (
	"encoding/binary"
	"errors"
	"iter"
	"math"
	"slices"
	"sort"
)

// An Index lists the non-empty blocks of one map in about three bytes each. The
// empty Index lists none. A mark records where every 32nd entry is, so that a
// lookup can search the marks and then scan only a few entries.
//
//	uint32 entries
//	marks:   uint32 number, uint32 position among the entries, uint64 offset
//	entries: uvarint numbers skipped since the entry or mark before, uvarint size
type Index []byte

// An IndexEntry is one block. Offset is the total size of the blocks before it.
type IndexEntry struct {
	Number       int
	Offset, Size int64
}

const (
	entriesPerMark = 32
	markSize       = 16
)

// An IndexBuilder makes an Index. The zero value is ready.
type IndexBuilder struct {
	marks, entries []byte
	count, next    int
	offset         int64
}

// Add lists a block, unless it is empty. Numbers must ascend.
func (b *IndexBuilder) Add(number int, size int64) {
	if size == 0 {
		return
	}
	if b.count%entriesPerMark == 0 {
		b.marks = binary.LittleEndian.AppendUint32(b.marks, uint32(number))
		b.marks = binary.LittleEndian.AppendUint32(b.marks, uint32(len(b.entries)))
		b.marks = binary.LittleEndian.AppendUint64(b.marks, uint64(b.offset))
		b.next = number
	}
	b.entries = binary.AppendUvarint(b.entries, uint64(number-b.next))
	b.entries = binary.AppendUvarint(b.entries, uint64(size))
	b.count, b.next, b.offset = b.count+1, number+1, b.offset+size
}

// Index returns the blocks added so far.
func (b *IndexBuilder) Index() Index {
	if b.count == 0 {
		return nil
	}
	return slices.Concat(binary.LittleEndian.AppendUint32(nil, uint32(b.count)), b.marks, b.entries)
}

// ParseIndex checks bytes from outside the process, and returns them as an Index.
func ParseIndex(data []byte) (Index, error) {
	x := Index(data)
	if len(x) == 0 {
		return nil, nil
	}
	malformed := errors.New("malformed block index")
	if len(x) < 4 || len(x) < 4+x.marks()*markSize {
		return nil, malformed
	}
	var rebuilt IndexBuilder
	for e := range x.All() {
		if e.Number < rebuilt.next || e.Number > math.MaxInt32 || e.Size <= 0 || e.Size > math.MaxInt64-rebuilt.offset {
			return nil, malformed
		}
		rebuilt.Add(e.Number, e.Size)
	}
	if !slices.Equal(rebuilt.Index(), x) {
		return nil, malformed
	}
	return x, nil
}

// Len is the number of blocks.
func (x Index) Len() int {
	if len(x) == 0 {
		return 0
	}
	return int(binary.LittleEndian.Uint32(x))
}

// Bytes is the total size of the blocks.
func (x Index) Bytes() int64 {
	var last IndexEntry
	for last = range x.from(max(x.marks()-1, 0)) {
		continue
	}
	return last.Offset + last.Size
}

// All yields the blocks in order.
func (x Index) All() iter.Seq[IndexEntry] { return x.from(0) }

// Find looks up one block. Its Size is 0 if it is empty.
func (x Index) Find(number int) IndexEntry {
	after := sort.Search(x.marks(), func(i int) bool {
		return int(binary.LittleEndian.Uint32(x[4+i*markSize:])) > number
	})
	if after == 0 {
		return IndexEntry{Number: number}
	}
	e, rest := x.atMark(after - 1)
	for len(rest) > 1 {
		skipped, size, n := int(rest[0]), int64(rest[1]), 2
		if rest[0]|rest[1] >= 0x80 {
			skipped, size, n = parseEntry(rest)
		}
		if e.Number += skipped; e.Number >= number {
			e.Size = size
			break
		}
		e.Number, e.Offset, rest = e.Number+1, e.Offset+size, rest[n:]
	}
	if e.Number != number || e.Size == 0 {
		return IndexEntry{Number: number}
	}
	return e
}

// atMark returns the entries from a mark to the next, and where the first one starts.
func (x Index) atMark(mark int) (first IndexEntry, entries []byte) {
	m, entries := x[4+mark*markSize:], x[4+x.marks()*markSize:]
	if mark+1 < x.marks() {
		entries = entries[:min(int(binary.LittleEndian.Uint32(m[markSize+4:])), len(entries))]
	}
	first = IndexEntry{Number: int(binary.LittleEndian.Uint32(m)), Offset: int64(binary.LittleEndian.Uint64(m[8:]))}
	return first, entries[min(int(binary.LittleEndian.Uint32(m[4:])), len(entries)):]
}

// parseEntry treats malformed bytes as one empty block that runs to their end.
func parseEntry(entries []byte) (skipped int, size int64, length int) {
	gap, n := binary.Uvarint(entries)
	bytes, m := binary.Uvarint(entries[max(n, 0):])
	if n <= 0 || m <= 0 {
		return 0, 0, len(entries)
	}
	return int(gap), int64(bytes), n + m
}

func (x Index) marks() int { return (x.Len() + entriesPerMark - 1) / entriesPerMark }

// from yields the entries from a mark on.
func (x Index) from(first int) iter.Seq[IndexEntry] {
	return func(yield func(IndexEntry) bool) {
		for mark := first; mark < x.marks(); mark++ {
			for e, rest := x.atMark(mark); len(rest) > 0; {
				skipped, size, n := parseEntry(rest)
				e.Number, e.Size = e.Number+skipped, size
				if !yield(e) {
					return
				}
				e.Number, e.Offset, rest = e.Number+1, e.Offset+size, rest[n:]
			}
		}
	}
}
