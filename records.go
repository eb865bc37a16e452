package shufflebench

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"iter"

	"github.com/shufflebench/shufflebench/shuffle"
)

// pairSize is the width of a record of two numbers.
const pairSize = 16

func (s schema[K, V]) isPair() bool { return s.key.form == number && s.value.form == number }

// read feeds an input to the job. Each record is encoded before the iterator goes
// on, so the iterator may reuse its buffers.
func (s schema[K, V]) read(records iter.Seq2[K, V]) {
	if s.feed.job.ctx.Err() != nil {
		return
	}
	if s.isPair() {
		records(s.pairWriter())
	} else {
		records(s.writer())
	}
	s.feed.end()
}

// pairWriter is not inlined because calls within an inlined closure are not.
//
//go:noinline
func (s schema[K, V]) pairWriter() func(K, V) bool {
	f, order := s.feed, &s.key.order
	return func(key K, value V) bool {
		if cap(f.filling.Data)-len(f.filling.Data) < pairSize && !f.makeRoom(pairSize) {
			return false
		}
		at := len(f.filling.Data)
		f.filling.Data = f.filling.Data[:at+pairSize]
		f.filling.Len++
		record := (*[pairSize]byte)(f.filling.Data[at:])
		binary.LittleEndian.PutUint64(record[:8], order.encode(bitsOf(key)))
		binary.LittleEndian.PutUint64(record[8:], bitsOf(value))
		return true
	}
}

//go:noinline
func (s schema[K, V]) writer() func(K, V) bool {
	f := s.feed
	var keyScratch, valueScratch []byte
	return func(key K, value V) bool {
		k, keyErr := s.key.encode(&key, &keyScratch)
		v, valueErr := s.value.encode(&value, &valueScratch)
		if keyErr != nil || valueErr != nil {
			f.job.cancel(cmp.Or(keyErr, valueErr))
			return false
		}
		b := &f.filling
		if size := b.Layout.Size(len(k), len(v)); size > cap(b.Data)-len(b.Data) {
			if size > shuffle.MaxRecordSize {
				f.job.cancel(fmt.Errorf("a record of %d bytes is too large: the limit is %d MiB", size, shuffle.MaxRecordSize>>20))
				return false
			}
			if !f.makeRoom(size) {
				return false
			}
		}
		b.Data = append(append(b.Layout.AppendLengths(b.Data, len(k), len(v)), k...), v...)
		b.Len++
		return true
	}
}

// yieldAll gives the caller the output of a job whose records are like its input's.
func (s schema[K, V]) yieldAll(yield func(K, V) bool) error {
	return s.feed.job.drain(func(b shuffle.Batch) error {
		if s.isPair() {
			return yieldPairs(b.Data, s.key.order, yield)
		}
		for k, v := range b.All() {
			key, keyErr := s.key.decode(k)
			value, valueErr := s.value.decode(v)
			if keyErr != nil || valueErr != nil {
				return cmp.Or(keyErr, valueErr)
			}
			if !yield(key, value) {
				return errBreak
			}
		}
		return nil
	})
}

func yieldPairs[K, V any](data []byte, order order, yield func(K, V) bool) error {
	for ; len(data) >= pairSize; data = data[pairSize:] {
		if !yield(fromBits[K](order.decode(binary.LittleEndian.Uint64(data))), fromBits[V](binary.LittleEndian.Uint64(data[8:]))) {
			return errBreak
		}
	}
	return nil
}
