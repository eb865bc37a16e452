package table

import (
	"github.com/shufflebench/shufflebench/internal/keys"
	"github.com/shufflebench/shufflebench/internal/records"
)

// workSize bounds addSome's buffer. One half holds the records that missed, and the other the hits.
const workSize = 16 << 10

// A hit is a value that is yet to be folded into a slot.
type hit struct{ slot, value uint64 }

// addSome adds some records, but none from the first with key 0 on, and returns
// the rest. It tries every record's first slot, then the second slot of those
// that missed, and so on, since a loop over one key's slots would be mispredicted.
func (t *pairTable) addSome(data []byte) []byte {
	if t.work == nil {
		t.work = t.Memory.Force(min(t.BatchSize, workSize))
	}
	taken, missed := t.addAtProbe(data[:min(len(data), len(t.work)/2)], 0)
	for probe := uint64(1); len(missed) > 0; probe++ {
		_, missed = t.addAtProbe(missed, probe)
	}
	return data[taken:]
}

func (t *pairTable) addAtProbe(data []byte, probe uint64) (taken int, missed []byte) {
	slots, missed := t.slots, t.work[:len(t.work)/2]
	if t.Combiner.Sum {
		taken, size, added := sumAtProbe(slots, data, missed, t.Seed, probe)
		t.used += added
		return taken, missed[:size]
	}
	hits, fold := records.View[hit](t.work[len(missed):]), t.Combiner.Word
	taken, size, found := placeAtProbe(slots, data, missed, t.Seed, probe, hits)
	t.used += (taken-size)/pairSize - found
	for _, h := range hits[:found] {
		value := &slots[h.slot].Ref
		*value = fold(*value, h.value)
	}
	return taken, missed[:size]
}

// sumAtProbePortable stops at key 0. It adds each record whose slot at this probe
// is its own or empty, and writes the others, size bytes of them, to missed.
func sumAtProbePortable(slots []records.Entry, data, missed []byte, seed, probe uint64) (taken, size, added int) {
	for ; taken < len(data); taken += pairSize {
		e := pairAt(data, taken)
		if e.Word == 0 {
			break
		}
		if slot := &slots[(keys.Mix(e.Word, seed)+probe)&uint64(len(slots)-1)]; min(slot.Word^e.Word, slot.Word) == 0 {
			added += int(1 - nonZero(slot.Word))
			*slot = records.Entry{Word: e.Word, Ref: slot.Ref + e.Ref}
		} else {
			putPair(missed, size, e)
			size += pairSize
		}
	}
	return taken, size, added
}

// placeAtProbePortable is like sumAtProbePortable, but it lists as hits the
// records whose keys are there already.
func placeAtProbePortable(slots []records.Entry, data, missed []byte, seed, probe uint64, hits []hit) (taken, size, found int) {
	for ; taken < len(data) && pairAt(data, taken).Word != 0; taken += pairSize {
		e := pairAt(data, taken)
		switch at := (keys.Mix(e.Word, seed) + probe) & uint64(len(slots)-1); slots[at].Word {
		case 0:
			slots[at] = e
		case e.Word:
			hits[found] = hit{at, e.Ref}
			found++
		default:
			putPair(missed, size, e)
			size += pairSize
		}
	}
	return taken, size, found
}
