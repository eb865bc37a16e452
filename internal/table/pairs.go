package table

import (
	"encoding/binary"
	"math/bits"

	"github.com/shufflebench/shufflebench/internal/keys"
	"github.com/shufflebench/shufflebench/internal/records"
	"github.com/shufflebench/shufflebench/shuffle"
)

// A pairTable holds 8-byte keys and values in its slots: the key in Word, and
// the value in Ref. It is never over half full, so it can be sorted in place.
type pairTable struct {
	Config
	buf   []byte
	slots []records.Entry
	used  int
	work  []byte // for addSome
	// An empty slot has key 0, so that key's record is kept apart.
	zero    uint64
	hasZero bool
}

const pairSize = records.EntrySize

func (t *pairTable) Len() int {
	if t.hasZero {
		return t.used + 1
	}
	return t.used
}

func (t *pairTable) Add(b shuffle.Batch) shuffle.Batch {
	if t.buf == nil {
		t.setSlots(firstSlots(t.Memory, t.Keys*3, pairSize))
	}
	for b.Len > 0 {
		if t.used > len(t.slots)/8*3 && !t.grow() {
			break
		}
		// The table has room for these even if every key is new.
		var head shuffle.Batch
		head, b = b.Cut((len(t.slots)/2 - t.used) * pairSize)
		for data := head.Data; len(data) > 0; {
			data = t.addSome(data)
			if len(data) > 0 && binary.LittleEndian.Uint64(data) == 0 {
				t.foldZero(binary.LittleEndian.Uint64(data[8:]))
				data = data[pairSize:]
			}
		}
	}
	return b
}

func (t *pairTable) setSlots(buf []byte) { t.buf, t.slots = buf, records.View[records.Entry](buf) }

func (t *pairTable) foldZero(value uint64) {
	if t.hasZero {
		value = foldWords(t.Combiner, t.zero, value)
	}
	t.zero, t.hasZero = value, true
}

func foldWords(c shuffle.Combiner, a, b uint64) uint64 {
	if c.Sum {
		return a + b
	}
	return c.Word(a, b)
}

func (t *pairTable) grow() bool {
	larger := moreSlots(t.Memory, t.buf)
	if larger == nil {
		return false
	}
	old, entries := t.buf, t.compact()
	t.setSlots(larger)
	slots, mask := t.slots, uint64(len(t.slots)-1)
	for _, e := range entries {
		i := keys.Mix(e.Word, t.Seed)
		for slots[i&mask].Word != 0 {
			i++
		}
		slots[i&mask] = e
	}
	t.Memory.Free(old)
	return true
}

// compact moves the records to the front, which destroys the table.
func (t *pairTable) compact() []records.Entry {
	slots, n := t.slots, uint64(0)
	for _, e := range slots {
		slots[n] = e
		_, occupied := bits.Sub64(0, e.Word, 0)
		n += occupied
	}
	return slots[:n]
}

func (t *pairTable) Drain(sorted bool, emit func(shuffle.Batch) error) error {
	defer t.Reset()
	t.Keys = t.used
	out := records.NewPacker(t.Memory, t.Layout, t.BatchSize, emit)
	if t.hasZero {
		records.PackPairs(out, []records.Entry{{Ref: t.zero}})
	}
	entries := t.compact()
	for i := range entries {
		entries[i].Word = bits.ReverseBytes64(entries[i].Word)
	}
	if sorted {
		records.SortByWord(entries, t.slots[len(entries):][:len(entries)])
	}
	records.PackPairs(out, entries)
	return out.Finish(nil)
}

func (t *pairTable) Reset() {
	t.Memory.Free(t.buf)
	t.Memory.Free(t.work)
	*t = pairTable{Config: t.Config}
}
