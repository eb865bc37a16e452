package shuffle

import (
	"encoding/binary"
	"fmt"
	"iter"
)

const (
	// Variable is the width of a key or value whose length differs by record.
	Variable = -1
	// MaxRecordSize is the most bytes that one encoded record may take.
	MaxRecordSize = 256 << 20
)

// A Layout gives the widths of keys and values in bytes, or [Variable].
// A record is encoded as below; a length is there only for a Variable width.
//
//	[uvarint key length] [uvarint value length] key value
type Layout struct {
	Key, Value int
}

// Validate reports a layout that cannot hold records.
func (l Layout) Validate() error {
	if l.Key < Variable || l.Value < Variable || l == (Layout{}) {
		return fmt.Errorf("a record cannot have a key of %d and a value of %d bytes", l.Key, l.Value)
	}
	if l.Key > MaxRecordSize || l.Value > MaxRecordSize-max(l.Key, 0) {
		return fmt.Errorf("a record may take at most %d MiB", MaxRecordSize>>20)
	}
	return nil
}

// Width is the size of every record, or 0 if sizes differ.
func (l Layout) Width() int {
	if l.Key|l.Value < 0 {
		return 0
	}
	return l.Key + l.Value
}

// Size is the encoded size of a record with a key and value of these lengths.
func (l Layout) Size(keyLen, valueLen int) int {
	size := keyLen + valueLen
	if l.Key < 0 {
		size += uvarintSize(keyLen)
	}
	if l.Value < 0 {
		size += uvarintSize(valueLen)
	}
	return size
}

func uvarintSize(n int) int {
	size := 1
	for ; n >= 0x80; n >>= 7 {
		size++
	}
	return size
}

// Append encodes one record, whose key and value must have the layout's widths.
func (l Layout) Append(dst, key, value []byte) []byte {
	return append(append(l.AppendLengths(dst, len(key), len(value)), key...), value...)
}

// AppendLengths starts a record; the caller appends the key and the value.
func (l Layout) AppendLengths(dst []byte, keyLen, valueLen int) []byte {
	if l.Key < 0 {
		dst = binary.AppendUvarint(dst, uint64(keyLen))
	}
	if l.Value < 0 {
		dst = binary.AppendUvarint(dst, uint64(valueLen))
	}
	return dst
}

// Span locates the record at the start of data: its key is data[keyAt:valueAt]
// and its value is data[valueAt:end].
func (l Layout) Span(data []byte) (keyAt, valueAt, end int) {
	keyLen, valueLen := l.Key, l.Value
	if keyLen < 0 {
		if keyLen, keyAt = int(data[0]), 1; keyLen >= 0x80 {
			keyLen, keyAt = longLength(data, 0)
		}
	}
	if valueLen < 0 {
		if valueLen = int(data[keyAt]); valueLen < 0x80 {
			keyAt++
		} else {
			valueLen, keyAt = longLength(data, keyAt)
		}
	}
	return keyAt, keyAt + keyLen, keyAt + keyLen + valueLen
}

func longLength(data []byte, at int) (length, next int) {
	n, size := binary.Uvarint(data[at:])
	return int(n), at + size
}

// A Batch is Len whole records, laid end to end. Tens to hundreds of kilobytes
// is a good size. A function that is passed a batch must not change Data, nor
// keep it past its return.
type Batch struct {
	Layout Layout
	Data   []byte
	Len    int
}

// Append adds one record.
func (b *Batch) Append(key, value []byte) {
	b.Data = b.Layout.Append(b.Data, key, value)
	b.Len++
}

// Reset empties the batch and keeps its buffer.
func (b *Batch) Reset() { b.Data, b.Len = b.Data[:0], 0 }

// All yields each key and value. They point into Data.
func (b Batch) All() iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		keyAt, valueAt, end := 0, b.Layout.Key, b.Layout.Width()
		variable := end == 0
		for data := b.Data; len(data) > 0; data = data[end:] {
			if variable {
				keyAt, valueAt, end = b.Layout.Span(data)
			}
			if !yield(data[keyAt:valueAt], data[valueAt:end]) {
				return
			}
		}
	}
}

// Cut splits off the most records that fit in size bytes, which may be none.
func (b Batch) Cut(size int) (head, tail Batch) {
	at, n := 0, 0
	switch width := b.Layout.Width(); {
	case len(b.Data) <= max(size, 0):
		at, n = len(b.Data), b.Len
	case width > 0:
		n = max(size, 0) / width
		at = n * width
	default:
		for {
			_, _, end := b.Layout.Span(b.Data[at:])
			if at+end > size {
				break
			}
			at, n = at+end, n+1
		}
	}
	return Batch{b.Layout, b.Data[:at], n}, Batch{b.Layout, b.Data[at:], b.Len - n}
}

// CutSome is like Cut, but takes the first record even if it is too large.
func (b Batch) CutSome(size int) (head, tail Batch) {
	if b.Len > 0 {
		_, _, first := b.Layout.Span(b.Data)
		size = max(size, first)
	}
	return b.Cut(size)
}
