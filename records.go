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

// read passes an input to the job. Each record is encoded before the iterator goes
// on, so the iterator may reuse its buffers.
func (s schema[K, V]) read(records iter.Seq2[K, V]) {
	if s.writer.job.ctx.Err() != nil {
		return
	}
	if s.isPair() {
		records(s.pairFunc())
	} else {
		records(s.recordFunc())
	}
	s.writer.end()
}

// pairFunc returns the yield function for an input of two numbers. It must not be
// inlined: the compiler would then stop inlining the calls inside the closure.
//
//go:noinline
func (s schema[K, V]) pairFunc() func(K, V) bool {
	w, order := s.writer, &s.key.order
	return func(key K, value V) bool {
		if cap(w.filling.Data)-len(w.filling.Data) < pairSize && !w.makeRoom(pairSize) {
			return false
		}
		at := len(w.filling.Data)
		w.filling.Data = w.filling.Data[:at+pairSize]
		w.filling.Len++
		record := (*[pairSize]byte)(w.filling.Data[at:])
		binary.LittleEndian.PutUint64(record[:8], order.encode(bitsOf(key)))
		binary.LittleEndian.PutUint64(record[8:], bitsOf(value))
		return true
	}
}

// recordFunc is like pairFunc, for any other input.
//
//go:noinline
func (s schema[K, V]) recordFunc() func(K, V) bool {
	w := s.writer
	var keyScratch, valueScratch []byte
	return func(key K, value V) bool {
		k, keyErr := s.key.encode(&key, &keyScratch)
		v, valueErr := s.value.encode(&value, &valueScratch)
		if keyErr != nil || valueErr != nil {
			w.job.cancel(cmp.Or(keyErr, valueErr))
			return false
		}
		b := &w.filling
		if size := b.Layout.Size(len(k), len(v)); size > cap(b.Data)-len(b.Data) {
			if size > shuffle.MaxRecordSize {
				w.job.cancel(fmt.Errorf("a record of %d bytes is too large: the limit is %d MiB", size, shuffle.MaxRecordSize>>20))
				return false
			}
			if !w.makeRoom(size) {
				return false
			}
		}
		b.Data = append(append(b.Layout.AppendLengths(b.Data, len(k), len(v)), k...), v...)
		b.Len++
		return true
	}
}

// yieldAll gives the caller the output of a job whose records have the input's types.
func (s schema[K, V]) yieldAll(yield func(K, V) bool) error {
	return s.writer.job.drain(func(b shuffle.Batch) error {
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
