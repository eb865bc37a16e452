// Package table folds records by key in an open-addressing hash table, within
// a budget.
//
// A [Table] takes batches until the budget refuses. [Table.Drain] then empties
// it, in any order or, for a spill, sorted in the table's own memory.
package table

import (
	"math/bits"

	"github.com/shufflebench/shufflebench/internal/records"
	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/memory"
)

// A Config describes a table.
type Config struct {
	Memory   *memory.Grant
	Layout   shuffle.Layout
	Combiner shuffle.Combiner
	// BatchSize is the size of the batches that Drain emits.
	BatchSize int
	// Keys is how many keys to make room for at first.
	Keys int
	// Seed varies the hash. Records that come in the order of one table's slots
	// collide badly in a smaller table with the same seed.
	Seed uint64
}

// A Table holds one folded record per key.
type Table interface {
	// Add folds in records until the budget refuses, and returns the rest. An
	// empty table takes at least one.
	Add(b shuffle.Batch) (rest shuffle.Batch)
	// Len is the number of keys.
	Len() int
	// Drain emits the records, in key order if sorted is set, and then resets.
	Drain(sorted bool, emit func(shuffle.Batch) error) error
	// Reset empties the table and frees its memory.
	Reset()
}

// New returns an empty table.
func New(cfg Config) Table {
	if cfg.Layout == records.Pairs && cfg.Combiner.Bytes == nil {
		return &pairTable{Config: cfg}
	}
	return &keyTable{Config: cfg, arena: records.NewArena(cfg.Memory, cfg.BatchSize)}
}

const minSlots = 64

// firstSlots returns zeroed memory for a power of two of slots: at least want
// if the budget allows, and never none.
func firstSlots(mem *memory.Grant, want, slotSize int) []byte {
	var buf []byte
	// A quarter of the share leaves room to grow, and for long keys.
	n := 1 << bits.Len(uint(max(min(want, int(mem.Share()/4)/slotSize), minSlots)-1))
	for ; buf == nil && n > minSlots; n /= 2 {
		buf = mem.TryAlloc(n * slotSize)
	}
	if buf == nil {
		buf = mem.Force(minSlots * slotSize)
	}
	clear(buf)
	return buf
}

// moreSlots returns zeroed memory to replace buf, or nil if the budget refuses.
// A small table grows faster, since its memory costs less than moving its keys.
func moreSlots(mem *memory.Grant, buf []byte) []byte {
	const small = 128 << 10
	factor := 2
	if len(buf) <= small && int64(len(buf))*16 <= mem.Share() {
		factor = 4
	}
	larger := mem.TryAlloc(factor * len(buf))
	clear(larger)
	return larger
}
