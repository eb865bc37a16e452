package records

import (
	"encoding/binary"
	"unsafe"

	"github.com/zeebo/xxh3"

	"github.com/shufflebench/shufflebench/internal/keys"
	"github.com/shufflebench/shufflebench/internal/move"
	"github.com/shufflebench/shufflebench/shuffle"
)

// Drain emits the records, and then resets. Those of one key are next to each
// other, and if sorted is set they are in key order.
func (b *Buffer) Drain(sorted bool, emit func(shuffle.Batch) error) error {
	defer b.Reset()
	entries, spare, free := b.workspace()
	defer free()
	out := NewPacker(b.mem, b.layout, b.batchSize, emit)
	switch {
	case b.layout == Pairs:
		b.loadPairs(entries)
		SortByWord(entries, spare)
		PackPairs(out, entries)
	case sorted || b.keyIsWord():
		b.loadWords(entries)
		b.sortByKey(entries, spare)
		b.pack(out, entries)
	default: // ordering by hash, unlike a sort, looks at a long key only once
		b.load(entries, xxh3.Hash)
		SortByWord(entries, spare)
		breakTies(entries, spare, b.key, 0)
		b.pack(out, entries)
	}
	return out.Finish(nil)
}

// Partitioned emits the records by ascending partition, and within each by key
// if byKey is set. Its cost does not grow with the number of partitions.
func (b *Buffer) Partitioned(p *shuffle.Partitioner, byKey bool, emit func(partition int, b shuffle.Batch) error) error {
	entries, spare, free := b.workspace()
	defer free()
	var partition int
	out := NewPacker(b.mem, b.layout, b.batchSize, func(batch shuffle.Batch) error { return emit(partition, batch) })
	if b.layout == Pairs && p.Count() <= b.len {
		var start, end uint32
		for partition, end = range b.partitionPairs(p, entries, spare) {
			if byKey {
				SortByWord(entries[start:end], spare[start:end])
			}
			PackPairs(out, entries[start:end])
			out.Flush()
			start = end
		}
		return out.Finish(nil)
	}
	b.load(entries, func(key []byte) uint64 { return uint64(p.Of(key)) })
	SortByWord(entries, spare)
	for start := 0; start < len(entries) && out.Err() == nil; {
		run := entries[start:runEnd(entries, start)]
		partition = int(run[0].Word)
		if byKey {
			for i := range run {
				run[i].Word = keys.Word(b.key(run[i].Ref))
			}
			b.sortByKey(run, spare[:len(run)])
		}
		b.pack(out, run)
		out.Flush()
		start += len(run)
	}
	return out.Finish(nil)
}

// partitionPairs loads the records themselves by partition, and returns where each partition ends.
func (b *Buffer) partitionPairs(p *shuffle.Partitioner, entries, spare []Entry) (ends []uint32) {
	ids := unsafe.Slice((*uint32)(unsafe.Pointer(&spare[0])), len(entries))[:0]
	for _, piece := range b.pieces {
		n := len(piece) / EntrySize
		p.Assign(shuffle.Batch{Layout: Pairs, Data: piece, Len: n}, ids[len(ids):])
		ids = ids[:len(ids)+n]
	}
	ends = make([]uint32, p.Count()+1)
	for _, id := range ids {
		ends[id+1]++
	}
	for i := range p.Count() {
		ends[i+1] += ends[i]
	}
	for _, piece := range b.pieces {
		for ; len(piece) >= EntrySize; piece, ids = piece[EntrySize:], ids[1:] {
			entries[ends[ids[0]]] = pairEntry(piece)
			ends[ids[0]]++
		}
	}
	return ends[:p.Count()]
}

func pairEntry(record []byte) Entry {
	return Entry{Word: binary.BigEndian.Uint64(record), Ref: binary.LittleEndian.Uint64(record[8:])}
}

// keyIsWord reports whether keys.Word tells all keys apart.
func (b *Buffer) keyIsWord() bool { return b.layout.Key >= 0 && b.layout.Key <= 8 }

func (b *Buffer) sortByKey(entries, spare []Entry) {
	if b.keyIsWord() {
		SortByWord(entries, spare)
	} else {
		SortByKey(entries, spare, b.key)
	}
}

// load makes an entry for each record.
func (b *Buffer) load(entries []Entry, word func(key []byte) uint64) {
	keyAt, valueAt, end := 0, b.layout.Key, b.layout.Width()
	variable, i := end == 0, 0
	for n, piece := range b.pieces {
		for at := 0; at < len(piece); at, i = at+end, i+1 {
			if variable {
				keyAt, valueAt, end = b.layout.Span(piece[at:])
			}
			entries[i] = Entry{Word: word(piece[at+keyAt : at+valueAt]), Ref: place(n, at)}
		}
	}
}

func (b *Buffer) loadWords(entries []Entry) {
	width := b.layout.Width()
	if width < 8 {
		b.load(entries, keys.Word)
		return
	}
	i, keyBits := 0, ^(^uint64(0) >> (8 * uint(b.layout.Key)))
	for n, piece := range b.pieces {
		for at := 0; at < len(piece); at, i = at+width, i+1 {
			entries[i] = Entry{Word: binary.BigEndian.Uint64(piece[at:]) & keyBits, Ref: place(n, at)}
		}
	}
}

func (b *Buffer) loadPairs(entries []Entry) {
	i := 0
	for _, piece := range b.pieces {
		for ; len(piece) >= EntrySize; piece, i = piece[EntrySize:], i+1 {
			entries[i] = pairEntry(piece)
		}
	}
}

// PackPairs adds entries that are themselves records: the key in Word, big-endian,
// and the value in Ref, little-endian.
func PackPairs(out *Packer, entries []Entry) {
	for len(entries) > 0 && out.Err() == nil {
		n := min(len(entries), out.size/EntrySize)
		dst := out.Extend(n, n*EntrySize)
		for i, e := range entries[:n] {
			record := (*[EntrySize]byte)(dst[i*EntrySize:])
			binary.BigEndian.PutUint64(record[:], e.Word)
			binary.LittleEndian.PutUint64(record[8:], e.Ref)
		}
		entries = entries[n:]
	}
}

func (b *Buffer) pack(out *Packer, entries []Entry) {
	width := b.layout.Width()
	for len(entries) > 0 && out.Err() == nil {
		if width == 0 {
			record := b.from(entries[0].Ref)
			_, _, end := b.layout.Span(record)
			move.Short(out.Extend(1, end), record, end)
			entries = entries[1:]
			continue
		}
		n := min(len(entries), max(out.size/width, 1))
		move.Gather(out.Extend(n, n*width), b.pieces, entries[:n], width)
		entries = entries[n:]
	}
}
