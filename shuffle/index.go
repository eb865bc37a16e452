package shuffle

import (
	"encoding/binary"
	"errors"
	"iter"
	"math"
	"slices"
	"sort"
)

// An Index lists the non-empty blocks of one map in about three bytes each.
// The empty Index lists none. A mark for every 32nd entry makes lookups quick.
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
	if after > 0 {
		for e := range x.from(after - 1) {
			if e.Number == number {
				return e
			}
			if e.Number > number {
				break
			}
		}
	}
	return IndexEntry{Number: number}
}

func (x Index) marks() int { return (x.Len() + entriesPerMark - 1) / entriesPerMark }

// from yields the entries from a mark on, and stops early at malformed bytes.
func (x Index) from(mark int) iter.Seq[IndexEntry] {
	return func(yield func(IndexEntry) bool) {
		var e IndexEntry
		var rest []byte
		for i, count := mark*entriesPerMark, x.Len(); i < count; i++ {
			if i%entriesPerMark == 0 {
				m := x[4+i/entriesPerMark*markSize:]
				e.Number, e.Offset = int(binary.LittleEndian.Uint32(m)), int64(binary.LittleEndian.Uint64(m[8:]))
				rest = x[min(4+x.marks()*markSize+int(binary.LittleEndian.Uint32(m[4:])), len(x)):]
			}
			skipped, n := binary.Uvarint(rest)
			size, m := binary.Uvarint(rest[max(n, 0):])
			if n <= 0 || m <= 0 {
				return
			}
			rest = rest[n+m:]
			e.Number, e.Size = e.Number+int(skipped), int64(size)
			if !yield(e) {
				return
			}
			e.Number, e.Offset = e.Number+1, e.Offset+e.Size
		}
	}
}
