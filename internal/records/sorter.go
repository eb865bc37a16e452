package records

import (
	"math/bits"
	"slices"
	"sync"

	"github.com/shufflebench/shufflebench/internal/keys"
	"github.com/shufflebench/shufflebench/internal/move"
)

// An Entry represents a record while it is sorted. Word is what it is sorted by,
// usually [keys.Word], and Ref is whatever the caller needs to find the record.
type Entry = move.Entry

// EntrySize is the size of an Entry in bytes.
const EntrySize = 16

// A sorter is a most-significant-digit radix sort.
type sorter struct {
	counts [64][]uint32 // by level of recursion, each of which settles a bit or more
}

// sorters keeps the counts from task to task.
var sorters = sync.Pool{New: func() any { return new(sorter) }}

const (
	insertionLimit = 24
	// Up to cachedEntries, one pass spreads the entries over about as many bins. More
	// entries would miss the CPU's cache, so they are first cut into 1<<coarseBits ranges.
	cachedEntries = 1<<15 - 1
	coarseBits    = 8
)

// SortByWord orders entries by Word. Spare is as long as entries.
func SortByWord(entries, spare []Entry) {
	s := sorters.Get().(*sorter)
	s.byWord(entries, spare, 0)
	sorters.Put(s)
}

func (s *sorter) byWord(entries, spare []Entry, level int) {
	if len(entries) <= insertionLimit {
		insert(entries, entries)
		return
	}
	least, most := entries[0].Word, entries[0].Word
	for i := range entries {
		least, most = min(least, entries[i].Word), max(most, entries[i].Word)
	}
	if least == most {
		return
	}
	digitBits := coarseBits
	if len(entries) <= cachedEntries {
		digitBits = bits.Len(uint(len(entries))) + 1
	}
	shift := uint(max(bits.Len64(most-least)-digitBits, 0))
	bins := int((most-least)>>shift) + 1
	ends := slices.Grow(s.counts[level], bins)[:bins]
	s.counts[level] = ends[:0]
	if largest := distribute(spare, entries, ends, least, shift); largest > insertionLimit && shift > 0 {
		start := uint32(0)
		for _, end := range ends {
			if end-start > insertionLimit {
				s.byWord(spare[start:end], entries[start:end], level+1)
			}
			start = end
		}
	}
	insert(entries, spare[:len(entries)])
}

// distribute moves src to dst by digit, and leaves each bin's end in counts.
func distribute(dst, src []Entry, counts []uint32, least uint64, shift uint) (largest uint32) {
	shift &= 63
	clear(counts)
	for i := range src {
		counts[(src[i].Word-least)>>shift]++
	}
	var sum uint32
	for i, n := range counts {
		counts[i], sum, largest = sum, sum+n, max(largest, n)
	}
	for _, e := range src {
		at := &counts[(e.Word-least)>>shift]
		dst[*at] = e
		*at++
	}
	return largest
}

// insert sorts src, which is nearly in order, into dst. They may be the same.
func insert(dst, src []Entry) {
	dst = dst[:len(src)]
	for i, e := range src {
		for ; i > 0 && dst[i-1].Word > e.Word; i-- {
			dst[i] = dst[i-1]
		}
		dst[i] = e
	}
}

// SortByKey orders entries by the keys that their refs stand for. Each Word must be
// [keys.Word] of its key, and is left undefined.
func SortByKey(entries, spare []Entry, key func(ref uint64) []byte) {
	SortByWord(entries, spare)
	breakTies(entries, spare, key, 8)
}

// breakTies orders each run of equal words, whose keys agree up to depth when
// padded with zeros.
func breakTies(entries, spare []Entry, key func(uint64) []byte, depth int) {
	for start := 0; start+1 < len(entries); start++ {
		if entries[start].Word != entries[start+1].Word {
			continue
		}
		end := runEnd(entries, start)
		sortFrom(entries[start:end], spare[start:end], key, depth)
		start = end - 1
	}
}

func runEnd(entries []Entry, start int) int {
	end := start + 1
	for end < len(entries) && entries[end].Word == entries[start].Word {
		end++
	}
	return end
}

func sortFrom(entries, spare []Entry, key func(uint64) []byte, depth int) {
	from := func(k []byte, at int) []byte { return k[min(at, len(k)):] }
	first := key(entries[0].Ref)
	common, shortest, longest := from(first, depth), len(first), len(first)
	for _, e := range entries[1:] {
		k := key(e.Ref)
		common = common[:keys.CommonPrefix(common, from(k, depth))]
		shortest, longest = min(shortest, len(k)), max(longest, len(k))
	}
	depth += len(common)
	switch {
	case longest > depth:
		for i := range entries {
			entries[i].Word = keys.Word(from(key(entries[i].Ref), depth))
		}
		SortByWord(entries, spare)
		breakTies(entries, spare, key, depth+8)
	case shortest < longest: // the keys differ only in trailing zeros
		for i := range entries {
			entries[i].Word = uint64(len(key(entries[i].Ref)))
		}
		SortByWord(entries, spare)
	}
}
