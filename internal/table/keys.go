package table

import (
	"bytes"
	"encoding/binary"

	"github.com/zeebo/xxh3"

	"github.com/shufflebench/shufflebench/internal/keys"
	"github.com/shufflebench/shufflebench/internal/records"
	"github.com/shufflebench/shufflebench/shuffle"
)

// A keyTable holds keys and values of any size. It is at most 3/8 full, which
// leaves room to sort it in place.
type keyTable struct {
	Config
	buf    []byte
	slots  []slot
	used   int
	arena  *records.Arena
	folded []byte
}

// A slot is empty if its tail is 0. Otherwise the tail's top byte says what it holds:
//
//	1 to 16  a key one byte shorter than that, in head and tail, little-endian
//	longKey  the key's hash in head, and its place in the arena in tail
//
// The value is the word itself, or for Combiner.Bytes a place in the arena.
type slot struct{ head, tail, value uint64 }

const (
	slotSize = 24
	longKey  = 0xff << 56
	// Bytes in the arena follow a uint32 length and a uint32 capacity.
	cellHeader = 8
)

func (t *keyTable) Len() int { return t.used }

func (t *keyTable) setSlots(buf []byte) { t.buf, t.slots = buf, records.View[slot](buf) }

func (t *keyTable) Add(b shuffle.Batch) shuffle.Batch {
	if t.buf == nil {
		t.setSlots(firstSlots(t.Memory, t.Keys*3, slotSize))
	}
	keyAt, valueAt, end := 0, b.Layout.Key, b.Layout.Width()
	variable := end == 0
	for b.Len > 0 {
		if t.Combiner.Sum {
			if b = t.sumShort(b); b.Len == 0 {
				break
			}
		}
		if variable {
			keyAt, valueAt, end = b.Layout.Span(b.Data)
		}
		if !t.add(b.Data[keyAt:valueAt], b.Data[valueAt:end]) {
			break
		}
		b.Data, b.Len = b.Data[end:], b.Len-1
	}
	return b
}

// sumShort is the inner loop of a word count. It adds records while their keys
// are short and the table has room, and returns the rest.
func (t *keyTable) sumShort(b shuffle.Batch) shuffle.Batch {
	const window = 1 + keys.MaxShort + 8
	slots, data, at := t.slots, b.Data, 0
	mask, room, left := uint64(len(slots)-1), len(slots)/8*3-t.used, b.Len
	for ; at+window <= len(data) && room > 0; left-- {
		record := (*[window]byte)(data[at : at+window])
		keyAt, keyLen := 0, b.Layout.Key
		if keyLen < 0 {
			keyAt, keyLen = 1, int(record[0])
		}
		if keyLen > keys.MaxShort {
			break
		}
		head, tail := keys.Short((*[16]byte)(record[keyAt:]), keyLen)
		i := hashSlot(head, tail, t.Seed)
		s := &slots[i&mask]
		for min((s.head^head)|(s.tail^tail), s.tail) != 0 {
			i++
			s = &slots[i&mask]
		}
		if s.tail == 0 {
			room--
		}
		s.head, s.tail = head, tail
		s.value += binary.LittleEndian.Uint64(record[keyAt+keyLen:])
		at += keyAt + keyLen + 8
	}
	t.used = len(slots)/8*3 - room
	return shuffle.Batch{Layout: b.Layout, Data: data[at:], Len: left}
}

func hashSlot(head, tail, seed uint64) uint64 { return keys.Mix(keys.Mix(head, seed), tail) }

// locate returns the key's slot, or an empty one and what to put there.
func (t *keyTable) locate(key []byte) (s *slot, head, tail uint64) {
	mask := uint64(len(t.slots) - 1)
	if len(key) > keys.MaxShort {
		head = xxh3.Hash(key)
		for i := hashSlot(head, longKey, t.Seed); ; i++ {
			s = &t.slots[i&mask]
			if s.tail == 0 || s.head == head && s.tail >= longKey && bytes.Equal(t.cell(s.tail-longKey), key) {
				return s, head, longKey
			}
		}
	}
	head, tail = keys.Short(keys.Window(key, new([16]byte)), len(key))
	for i := hashSlot(head, tail, t.Seed); ; i++ {
		if s = &t.slots[i&mask]; s.tail == 0 || s.head == head && s.tail == tail {
			return s, head, tail
		}
	}
}

// add folds in one record, or changes nothing and returns false.
func (t *keyTable) add(key, value []byte) bool {
	s, head, tail := t.locate(key)
	if s.tail != 0 {
		return t.foldInto(s, value)
	}
	if t.used >= len(t.slots)/8*3 {
		return t.grow() && t.add(key, value)
	}
	if tail == longKey {
		at, ok := t.newCell(key, len(key))
		if !ok {
			return false
		}
		tail += at
	}
	var word uint64
	if t.Combiner.Bytes == nil {
		word = binary.LittleEndian.Uint64(value)
	} else if at, ok := t.newCell(value, len(value)); ok {
		word = at
	} else {
		return false
	}
	*s = slot{head, tail, word}
	t.used++
	return true
}

func (t *keyTable) foldInto(s *slot, value []byte) bool {
	if t.Combiner.Bytes == nil {
		s.value = foldWords(t.Combiner, s.value, binary.LittleEndian.Uint64(value))
		return true
	}
	t.folded = t.Combiner.Bytes(t.folded[:0], t.cell(s.value), value)
	if cell := t.arena.At(s.value); len(t.folded) <= int(binary.LittleEndian.Uint32(cell[4:])) {
		fillCell(cell, t.folded)
		return true
	}
	at, ok := t.newCell(t.folded, 2*len(t.folded))
	if ok {
		s.value = at
	}
	return ok
}

func (t *keyTable) newCell(content []byte, capacity int) (records.Place, bool) {
	cell, at, ok := t.arena.Take(cellHeader+capacity, t.used == 0)
	if ok {
		binary.LittleEndian.PutUint32(cell[4:], uint32(capacity))
		fillCell(cell, content)
	}
	return at, ok
}

func fillCell(cell, content []byte) {
	binary.LittleEndian.PutUint32(cell, uint32(len(content)))
	copy(cell[cellHeader:], content)
}

func (t *keyTable) cell(at records.Place) []byte {
	cell := t.arena.At(at)
	return cell[cellHeader:][:binary.LittleEndian.Uint32(cell)]
}

func (t *keyTable) grow() bool {
	larger := moreSlots(t.Memory, t.buf)
	if larger == nil {
		return false
	}
	old, occupied := t.buf, t.compact()
	t.setSlots(larger)
	mask := uint64(len(t.slots) - 1)
	for _, s := range occupied {
		i := hashSlot(s.head, min(s.tail, longKey), t.Seed)
		for t.slots[i&mask].tail != 0 {
			i++
		}
		t.slots[i&mask] = s
	}
	t.Memory.Free(old)
	return true
}

// compact moves the records to the front, which destroys the table.
func (t *keyTable) compact() []slot {
	slots, n := t.slots, uint64(0)
	for _, s := range slots {
		slots[n] = s
		n += (s.tail>>56 + 0xff) >> 8
	}
	return slots[:n]
}

func (t *keyTable) Drain(sorted bool, emit func(shuffle.Batch) error) error {
	defer t.Reset()
	t.Keys = t.used
	occupied := t.compact()
	var order []records.Entry
	if n := len(occupied); sorted && n > 0 {
		// On a little-endian machine, a short key's bytes are its slot's own.
		key := func(i uint64) []byte { return t.key(occupied[i], (*[16]byte)(t.buf[i*slotSize:])) }
		work := records.View[records.Entry](t.buf[n*slotSize:])
		order = work[:n]
		for i := range order {
			order[i] = records.Entry{Word: keys.Word(key(uint64(i))), Ref: uint64(i)}
		}
		records.SortByKey(order, work[n:2*n], key)
	}
	out := records.NewPacker(t.Memory, t.Layout, t.BatchSize, emit)
	for i := 0; i < len(occupied) && out.Err() == nil; i++ {
		if order != nil {
			t.pack(out, occupied[order[i].Ref])
		} else {
			t.pack(out, occupied[i])
		}
	}
	return out.Finish(nil)
}

// key returns a slot's key. A short one is written to space.
func (t *keyTable) key(s slot, space *[16]byte) []byte {
	if s.tail >= longKey {
		return t.cell(s.tail - longKey)
	}
	binary.LittleEndian.PutUint64(space[:], s.head)
	binary.LittleEndian.PutUint64(space[8:], s.tail)
	return space[:s.tail>>56-1]
}

func (t *keyTable) pack(out *records.Packer, s slot) {
	if s.tail < longKey && t.Combiner.Bytes == nil {
		// Writing whole words and then taking back the excess spares a branch on the length.
		const most = 1 + 16 + 8
		record, keyLen, keyAt := out.Extend(1, most), int(s.tail>>56-1), 0
		if t.Layout.Key == shuffle.Variable {
			record[0], keyAt = byte(keyLen), 1
		}
		binary.LittleEndian.PutUint64(record[keyAt:], s.head)
		binary.LittleEndian.PutUint64(record[keyAt+8:], s.tail)
		binary.LittleEndian.PutUint64(record[keyAt+keyLen:], s.value)
		out.Retract(0, most-keyAt-keyLen-8)
		return
	}
	value := binary.LittleEndian.AppendUint64(make([]byte, 0, 8), s.value)
	if t.Combiner.Bytes != nil {
		value = t.cell(s.value)
	}
	out.Add(t.key(s, new([16]byte)), value)
}

func (t *keyTable) Reset() {
	t.Memory.Free(t.buf)
	t.arena.Reset()
	t.buf, t.slots, t.used = nil, nil, 0
}
