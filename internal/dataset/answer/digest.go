package answer

import (
	"encoding/binary"
	"math/bits"

	"github.com/zeebo/xxh3"

	"github.com/shufflebench/shufflebench/shuffle"
)

// A Tally counts things and adds their hashes, so their order does not matter.
type Tally struct {
	Count  int64  `json:"count"`
	Digest uint64 `json:"digest,string"`
}

func (t *Tally) add(hash uint64) { t.Count, t.Digest = t.Count+1, t.Digest+hash }

func (t *Tally) merge(other Tally) { t.Count, t.Digest = t.Count+other.Count, t.Digest+other.Digest }

// addBatch adds each record's hash. The fixed paths are hashRecord, inlined.
func (t *Tally) addBatch(b shuffle.Batch) {
	var sum uint64
	n, data := 0, b.Data
	switch width := b.Layout.Width(); {
	case width == 16 && b.Layout.Key == 8:
		for n = len(data) / 16; len(data) >= 16; data = data[16:] {
			sum += stir(stir(word(data)) ^ word(data[8:]))
		}
	case width == 24 && b.Layout.Key == 8:
		for n = len(data) / 24; len(data) >= 24; data = data[24:] {
			sum += stir(stir(stir(word(data))^word(data[8:])) ^ word(data[16:]))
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
	t.merge(Tally{int64(n), sum})
}

// hashRecord hashes a key followed by its value, the same in every layout.
func hashRecord(record []byte, keyLen int) uint64 {
	if keyLen == 8 && len(record) == 16 {
		return stir(stir(word(record)) ^ word(record[8:]))
	}
	if keyLen == 8 && len(record) == 24 {
		return stir(stir(stir(word(record))^word(record[8:])) ^ word(record[16:]))
	}
	return xxh3.Hash(record) * uint64(2*keyLen+1)
}

func hashKey(key []byte) uint64 {
	if len(key) == 8 {
		return stir(word(key))
	}
	return xxh3.Hash(key)
}

func word(b []byte) uint64 { return binary.LittleEndian.Uint64(b) }

// stir folds a 128-bit product. It is not linear, so errors do not cancel in a sum.
func stir(x uint64) uint64 {
	hi, lo := bits.Mul64(x^0xa0761d6478bd642f, 0xe7037ed1a0b428db)
	return hi ^ lo
}
