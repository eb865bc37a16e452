package table

import (
	"encoding/binary"
	"math/bits"

	"github.com/shufflebench/shufflebench/internal/records"
	"github.com/shufflebench/shufflebench/shuffle"
)

const (
	maxCacheSlots = 1 << 15 // half of a 1 MiB second-level cache
	// vacant marks an empty slot. A record with this very key is passed on as it is.
	vacant          = 0x8b5ad4ce914bf0c3
	cacheMultiplier = 0xd1342543de82ef95
)

// A Cache folds the hot keys of [records.Pairs] and passes the other records on.
// It is direct-mapped: each key has one slot, and evicts the record that was there.
// It never grows. For a Sum, it takes no branch that depends on the keys.
type Cache struct {
	Config
	buf     []byte
	slots   []records.Entry
	evicted []byte
	emit    func(shuffle.Batch) error
}

// NewCache returns a cache of about cfg.Keys slots, or of the most if that is 0.
// The combiner must be a Sum or a Word.
func NewCache(cfg Config, emit func(shuffle.Batch) error) *Cache {
	n := min(maxCacheSlots, int(cfg.Memory.Share()/8/pairSize))
	if cfg.Keys > 0 {
		n = min(n, cfg.Keys)
	}
	n = 1 << (bits.Len(uint(max(n, minSlots))) - 1)
	c := &Cache{Config: cfg, emit: emit, buf: cfg.Memory.Force(n*pairSize + cfg.BatchSize)}
	c.slots, c.evicted = records.View[records.Entry](c.buf[:n*pairSize]), c.buf[n*pairSize:]
	for i := range c.slots {
		c.slots[i] = records.Entry{Word: vacant}
	}
	return c
}

// Add folds in a batch, and emits the records that it pushes out.
func (c *Cache) Add(b shuffle.Batch) error {
	for b.Len > 0 {
		var head shuffle.Batch
		head, b = b.Cut(len(c.evicted))
		if err := c.emitEvicted(c.fold(head.Data)); err != nil {
			return err
		}
	}
	return nil
}

func (c *Cache) emitEvicted(size int) error {
	if size == 0 {
		return nil
	}
	return c.emit(shuffle.Batch{Layout: records.Pairs, Data: c.evicted[:size], Len: size / pairSize})
}

func putPair(dst []byte, at int, e records.Entry) {
	record := (*[pairSize]byte)(dst[at : at+pairSize])
	binary.LittleEndian.PutUint64(record[:], e.Word)
	binary.LittleEndian.PutUint64(record[8:], e.Ref)
}

func pairAt(data []byte, at int) records.Entry {
	record := (*[pairSize]byte)(data[at : at+pairSize])
	return records.Entry{Word: binary.LittleEndian.Uint64(record[:]), Ref: binary.LittleEndian.Uint64(record[8:])}
}

// nonZero is 1 or 0, without a branch.
func nonZero(x uint64) uint64 { return (x | -x) >> 63 }

func cacheSlot(slots []records.Entry, key uint64) *records.Entry {
	hi, lo := bits.Mul64(key, cacheMultiplier)
	return &slots[(hi^lo)&uint64(len(slots)-1)]
}

// sumCachedPortable returns the size of the records that it wrote to evicted.
func sumCachedPortable(slots []records.Entry, data, evicted []byte) (size int) {
	for at := 0; at < len(data); at += pairSize {
		e := pairAt(data, at)
		if e.Word == vacant {
			putPair(evicted, size, e)
			size += pairSize
			continue
		}
		slot := cacheSlot(slots, e.Word)
		old := *slot
		miss := nonZero(old.Word ^ e.Word)
		*slot = records.Entry{Word: e.Word, Ref: e.Ref + old.Ref&(miss-1)}
		putPair(evicted, size, old)
		size += int(miss&nonZero(old.Word^vacant)) * pairSize
	}
	return size
}

// fold returns the size of the records that it wrote to c.evicted.
func (c *Cache) fold(data []byte) (size int) {
	if c.Combiner.Sum {
		return sumCached(c.slots, data, c.evicted[:len(data)])
	}
	for at := 0; at < len(data); at += pairSize {
		e := pairAt(data, at)
		if e.Word != vacant {
			slot := cacheSlot(c.slots, e.Word)
			if slot.Word == e.Word {
				slot.Ref = c.Combiner.Word(slot.Ref, e.Ref)
				continue
			}
			if e, *slot = *slot, e; e.Word == vacant {
				continue
			}
		}
		putPair(c.evicted, size, e)
		size += pairSize
	}
	return size
}

// Drain emits what the cache holds, and frees it.
func (c *Cache) Drain() error {
	defer c.Memory.Free(c.buf)
	for slots := c.slots; len(slots) > 0; {
		n, size := min(len(slots), len(c.evicted)/pairSize), 0
		for _, e := range slots[:n] {
			putPair(c.evicted, size, e)
			size += int(nonZero(e.Word^vacant)) * pairSize
		}
		if err := c.emitEvicted(size); err != nil {
			return err
		}
		slots = slots[n:]
	}
	return nil
}
