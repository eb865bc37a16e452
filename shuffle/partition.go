package shuffle

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/shufflebench/shufflebench/internal/keys"
)

// A Partitioning says which reducer each key belongs to.
type Partitioning struct {
	Reducers int
	// Range divides the keys by their order, at the quantiles of Sample, which
	// is sorted. Otherwise they are divided by their hash.
	Range  bool
	Sample [][]byte
}

// A Partitioner assigns keys to partitions. Tasks may share one.
type Partitioner struct {
	count  uint64
	ranges *rangeTable
}

// Partitioner returns the job's partitioner.
func (p Partitioning) Partitioner() *Partitioner { return p.Refined(1) }

// Refined returns a partitioner that cuts each partition into pieces: its
// number i is a piece of partition i/pieces.
func (p Partitioning) Refined(pieces int) *Partitioner {
	refined := &Partitioner{count: uint64(p.Reducers * pieces)}
	if p.Range {
		refined.ranges = newRangeTable(p.Sample, p.Reducers*pieces)
	}
	return refined
}

// Count is the number of partitions.
func (p *Partitioner) Count() int { return int(p.count) }

// Of returns the partition of one key.
func (p *Partitioner) Of(key []byte) int {
	if p.ranges != nil {
		return int(p.ranges.find(key))
	}
	return int(scale(hashKey(key), p.count))
}

// Least returns the least key that a partition can hold, if it is a range of
// keys with a lower bound.
func (p *Partitioner) Least(partition int) (key []byte, ok bool) {
	if p.ranges == nil || partition == 0 || partition > len(p.ranges.bounds) {
		return nil, false
	}
	return p.ranges.bounds[partition-1], true
}

// Assign returns the partition of each record, reusing the space of ids.
func (p *Partitioner) Assign(b Batch, ids []uint32) []uint32 {
	ids = slices.Grow(ids[:0], b.Len)[:b.Len]
	switch width := b.Layout.Width(); {
	case p.count == 1:
		clear(ids)
	case p.ranges != nil:
		p.ranges.assign(b, ids)
	case b.Layout.Key == 8 && width > 0:
		count, data := p.count, b.Data
		for i := range ids {
			ids[i] = scale(hashWord(binary.LittleEndian.Uint64(data[i*width:])), count)
		}
	default:
		i := 0
		for key := range b.All() {
			ids[i] = scale(hashKey(key), p.count)
			i++
		}
	}
	return ids
}

// hashKey is the hash by which keys are partitioned. It is the same in every
// process. Its high bits choose the partition, so a reducer's table needs another.
func hashKey(key []byte) uint64 {
	if len(key) > keys.MaxShort {
		return xxh3.Hash(key)
	}
	// A hash that branched on the length would be mispredicted on text. For a key
	// of eight bytes the product is zero, which leaves hashWord of the key.
	head, tail := keys.Short(keys.Window(key, new([16]byte)), len(key))
	hi, lo := bits.Mul64(tail^(8+1)<<56, 0xc2b2ae3d27d4eb4f)
	return hashWord(head ^ hi ^ lo)
}

func hashWord(word uint64) uint64 {
	hi, lo := bits.Mul64(word^0x2545f4914f6cdd1d, 0x9e3779b97f4a7c15)
	return (hi ^ lo) * 0xd6e8feb86659fd93
}

// scale maps a hash to [0, count) without a division.
func scale(hash, count uint64) uint32 {
	hi, _ := bits.Mul64(hash, count)
	return uint32(hi)
}
