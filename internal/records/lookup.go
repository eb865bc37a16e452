package records

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"math/rand/v2"

	"github.com/zeebo/xxh3"

	"github.com/shufflebench/shufflebench/internal/keys"
	"github.com/shufflebench/shufflebench/shuffle"
)

// A Lookup is a hash index over a Buffer: the build side of a join.
type Lookup struct {
	buffer  *Buffer
	entries []Entry  // ordered by bin
	starts  []uint32 // bin i is entries[starts[i]:starts[i+1]]
	seed    uint64
	free    func()
}

// Lookup indexes the records. The buffer must not change until
// the Lookup is closed.
func (b *Buffer) Lookup() *Lookup {
	entries, spare, free := b.workspace()
	if b.layout == Pairs {
		b.loadPairs(spare)
	} else {
		b.load(spare, b.wordOf)
	}
	// The bins are counted in their own memory, since spare is still needed.
	bins := 1 << bits.Len(uint(len(entries)))
	buf := b.mem.Force((bins + 2) * 4)
	clear(buf)
	counts := View[uint32](buf)
	l := &Lookup{buffer: b, entries: entries, starts: counts[:bins+1], seed: rand.Uint64()}
	l.free = func() {
		b.mem.Free(buf)
		free()
	}
	for i := range spare {
		counts[l.bin(spare[i].Word)+2]++
	}
	for i := 2; i < len(counts); i++ {
		counts[i] += counts[i-1]
	}
	for _, e := range spare {
		at := &counts[l.bin(e.Word)+1]
		entries[*at] = e
		*at++
	}
	return l
}

// wordOf returns the key itself if it fits in a word, and else its hash.
func (b *Buffer) wordOf(key []byte) uint64 {
	if b.keyIsWord() {
		return keys.Word(key)
	}
	return xxh3.Hash(key)
}

func (l *Lookup) bin(word uint64) uint64 { return keys.Mix(word, l.seed) & uint64(len(l.starts)-2) }

// Close frees the index.
func (l *Lookup) Close() { l.free() }

// Join adds to out a record of [shuffle.JoinLayout] for each match of a record
// in probe. ProbeIsLeft says which side of the join the probe is.
func (l *Lookup) Join(probe shuffle.Batch, probeIsLeft bool, out *Packer) error {
	b := l.buffer
	if b.layout == Pairs && probe.Layout == Pairs {
		l.joinPairs(probe.Data, probeIsLeft, out)
		return out.Err()
	}
	leftLayout, exact := b.layout, b.keyIsWord()
	if probeIsLeft {
		leftLayout = probe.Layout
	}
	var inline [8]byte
	for key, value := range probe.All() {
		word := b.wordOf(key)
		bin := l.bin(word)
		for _, e := range l.entries[l.starts[bin]:l.starts[bin+1]] {
			if e.Word != word {
				continue
			}
			match := inline[:]
			if b.layout == Pairs {
				binary.LittleEndian.PutUint64(match, e.Ref)
			} else {
				record := b.from(e.Ref)
				keyAt, valueAt, end := b.layout.Span(record)
				if !exact && !bytes.Equal(record[keyAt:valueAt], key) {
					continue
				}
				match = record[valueAt:end]
			}
			if probeIsLeft {
				out.addJoined(leftLayout, key, value, match)
			} else {
				out.addJoined(leftLayout, key, match, value)
			}
		}
		if out.Err() != nil {
			break
		}
	}
	return out.Err()
}

func (p *Packer) addJoined(leftLayout shuffle.Layout, key, left, right []byte) {
	layout, valueLen := p.batch.Layout, shuffle.JoinedLen(leftLayout, len(left), len(right))
	record := layout.AppendLengths(p.Extend(1, layout.Size(len(key), valueLen))[:0], len(key), valueLen)
	shuffle.AppendJoined(append(record, key...), leftLayout, left, right)
}

// A candidate is a probe record, and the entries of its bin that it is yet to be compared with.
type candidate struct{ record, next, end uint32 }

const (
	joinedPairSize = 24
	maxCandidates  = 512
)

// joinPairs works in rounds, each of which compares every record with one entry.
// Bins differ in length at random, so the CPU would mispredict a loop over each bin.
func (l *Lookup) joinPairs(probe []byte, probeIsLeft bool, out *Packer) {
	var space [maxCandidates]candidate
	for len(probe) > 0 && len(l.entries) > 0 && out.err == nil {
		n := min(len(probe)/EntrySize, maxCandidates, max(out.size/joinedPairSize, 1))
		for waiting := l.candidates(probe, space[:n]); len(waiting) > 0 && out.err == nil; {
			room := len(waiting)
			var matches int
			matches, waiting = l.compareRound(probe, waiting, out.Extend(room, room*joinedPairSize), probeIsLeft)
			out.Retract(room-matches, (room-matches)*joinedPairSize)
		}
		probe = probe[n*EntrySize:]
	}
}

// isLess is 1 or 0, without a branch.
func isLess(a, b uint32) int { return int((uint64(a) - uint64(b)) >> 63) }

// candidates lists those of the first len(space) records whose bins are not empty.
func (l *Lookup) candidates(probe []byte, space []candidate) []candidate {
	n := 0
	for i := range space {
		bin := l.bin(binary.BigEndian.Uint64(probe[i*EntrySize:]))
		c := candidate{uint32(i * EntrySize), l.starts[bin], l.starts[bin+1]}
		space[n] = c
		n += isLess(c.next, c.end)
	}
	return space[:n]
}

// compareRound writes the matches of one round to dst, and returns the candidates for the next.
func (l *Lookup) compareRound(probe []byte, waiting []candidate, dst []byte, probeIsLeft bool) (matches int, left []candidate) {
	probeAt, entryAt := 16, 8
	if probeIsLeft {
		probeAt, entryAt = 8, 16
	}
	entries, n := l.entries, 0
	for _, c := range waiting {
		p, e := pairEntry(probe[c.record:c.record+EntrySize]), entries[c.next]
		record := (*[joinedPairSize]byte)(dst[matches*joinedPairSize : (matches+1)*joinedPairSize])
		binary.BigEndian.PutUint64(record[:], p.Word)
		binary.LittleEndian.PutUint64(record[probeAt:probeAt+8], p.Ref)
		binary.LittleEndian.PutUint64(record[entryAt:entryAt+8], e.Ref)
		_, equal := bits.Sub64(p.Word^e.Word, 1, 0)
		matches += int(equal)
		c.next++
		waiting[n] = c
		n += isLess(c.next, c.end)
	}
	return matches, waiting[:n]
}
