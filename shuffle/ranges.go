package shuffle

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"sort"

	"github.com/shufflebench/shufflebench/internal/keys"
)

// A rangeTable finds a key's partition, which is the number of bounds that are at
// most the key. It compares words, the eight bytes after the bounds' common prefix,
// and whole keys only on a tie. The range of the words is cut into equal cells, so
// that a search need only look at the bounds in one cell.
type rangeTable struct {
	bounds [][]byte
	common []byte
	words  []uint64 // of each bound, and then the largest word
	// starts[i] counts the words before cell i, which starts at words[0] + i<<shift.
	starts []uint32
	shift  uint
}

func newRangeTable(sample [][]byte, partitions int) *rangeTable {
	t := &rangeTable{}
	if len(sample) == 0 || partitions == 1 {
		return t
	}
	for i := 1; i < partitions; i++ {
		t.bounds = append(t.bounds, sample[i*len(sample)/partitions])
	}
	first, last := t.bounds[0], t.bounds[len(t.bounds)-1]
	t.common = first[:keys.CommonPrefix(first, last)]
	for _, bound := range t.bounds {
		t.words = append(t.words, keys.Word(bound[len(t.common):]))
	}
	span := t.words[len(t.words)-1] - t.words[0]
	t.shift = uint(max(bits.Len64(span)-min(bits.Len(uint(partitions))+4, 16), 0))
	t.starts = make([]uint32, span>>t.shift+3)
	for _, word := range t.words {
		t.starts[(word-t.words[0])>>t.shift+1]++
	}
	for i := 1; i < len(t.starts); i++ {
		t.starts[i] += t.starts[i-1]
	}
	t.words = append(t.words, ^uint64(0))
	return t
}

func (t *rangeTable) assign(b Batch, ids []uint32) {
	width, done := b.Layout.Width(), 0
	if width > 0 && len(t.common) == 0 && len(t.bounds) > 0 {
		done = t.assignFixed(b, ids)
		b.Data = b.Data[done*width:]
	}
	for key := range b.All() {
		ids[done] = t.find(key)
		done++
	}
}

// assignFixed reads eight bytes at each record, so it stops where fewer are left.
func (t *rangeTable) assignFixed(b Batch, ids []uint32) (done int) {
	width, keyBits := b.Layout.Width(), ^(^uint64(0) >> (8 * uint(b.Layout.Key)))
	for data := b.Data; len(data) >= 8; data, done = data[width:], done+1 {
		word := binary.BigEndian.Uint64(data) & keyBits
		// Most cells hold one bound or none, so one step without a branch is enough.
		at := t.starts[t.cell(word)]
		_, below := bits.Sub64(t.words[at], word, 0)
		at += uint32(below)
		if t.words[at] <= word {
			at = t.search(word, data[:b.Layout.Key])
		}
		ids[done] = at
	}
	return done
}

func (t *rangeTable) cell(word uint64) uint64 {
	return min((max(word, t.words[0])-t.words[0])>>(t.shift&63), uint64(len(t.starts)-2))
}

func (t *rangeTable) find(key []byte) uint32 {
	if len(t.bounds) == 0 {
		return 0
	}
	if len(t.common) > 0 && !bytes.HasPrefix(key, t.common) {
		if bytes.Compare(key, t.common) < 0 {
			return 0
		}
		return uint32(len(t.bounds))
	}
	return t.search(keys.Word(key[len(t.common):]), key)
}

func (t *rangeTable) search(word uint64, key []byte) uint32 {
	cell := t.cell(word)
	low, high := int(t.starts[cell]), int(t.starts[cell+1])
	// A hot key repeats among the bounds, and belongs after the last of them.
	if high > low && t.words[high-1] == word && bytes.Compare(t.bounds[high-1], key) <= 0 {
		return uint32(high)
	}
	return uint32(low + sort.Search(high-low, func(i int) bool {
		bound := t.words[low+i]
		return bound > word || bound == word && bytes.Compare(t.bounds[low+i], key) > 0
	}))
}
