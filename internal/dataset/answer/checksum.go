package answer

import (
	"encoding/binary"
	"math/bits"

	"github.com/zeebo/xxh3"

	"github.com/shufflebench/shufflebench/shuffle"
)

// A Checksum counts things and adds their hashes, so their order does not matter.
type Checksum struct {
	Count  int64  `json:"count"`
	Digest uint64 `json:"digest,string"`
}

func (c *Checksum) add(hash uint64) { c.Count, c.Digest = c.Count+1, c.Digest+hash }

func (c *Checksum) merge(other Checksum) {
	c.Count, c.Digest = c.Count+other.Count, c.Digest+other.Digest
}

// addBatch adds each record's hash. The fixed paths are hashRecord, inlined.
func (c *Checksum) addBatch(b shuffle.Batch) {
	var sum uint64
	n, data := 0, b.Data
	switch width := b.Layout.Width(); {
	case width == 16 && b.Layout.Key == 8:
		for n = len(data) / 16; len(data) >= 16; data = data[16:] {
			sum += mix(mix(word(data)) ^ word(data[8:]))
		}
	case width == 24 && b.Layout.Key == 8:
		for n = len(data) / 24; len(data) >= 24; data = data[24:] {
			sum += mix(mix(mix(word(data))^word(data[8:])) ^ word(data[16:]))
		}
	case width > 0:
		for n = len(data) / width; len(data) >= width; data = data[width:] {
			sum += hashRecord(data[:width], b.Layout.Key)
		}
	default:
		for ; len(data) > 0; n++ {
			keyAt, valueAt, end := b.Layout.Span(data)
			sum += hashRecord(data[keyAt:end], valueAt-keyAt)
			data = data[end:]
		}
	}
	c.merge(Checksum{int64(n), sum})
}

// hashRecord hashes a key followed by its value, the same in every layout.
func hashRecord(record []byte, keyLen int) uint64 {
	if keyLen == 8 && len(record) == 16 {
		return mix(mix(word(record)) ^ word(record[8:]))
	}
	if keyLen == 8 && len(record) == 24 {
		return mix(mix(mix(word(record))^word(record[8:])) ^ word(record[16:]))
	}
	return xxh3.Hash(record) * uint64(2*keyLen+1)
}

func hashKey(key []byte) uint64 {
	if len(key) == 8 {
		return mix(word(key))
	}
	return xxh3.Hash(key)
}

func word(b []byte) uint64 { return binary.LittleEndian.Uint64(b) }

// mix folds a 128-bit product. It is not linear, so errors do not cancel in a sum.
func mix(x uint64) uint64 {
	hi, lo := bits.Mul64(x^0xa0761d6478bd642f, 0xe7037ed1a0b428db)
	return hi ^ lo
}
