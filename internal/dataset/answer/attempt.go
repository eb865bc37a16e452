package answer

import (
	"bytes"
	"encoding/binary"
	"fmt"

	"github.com/shufflebench/shufflebench/shuffle"
)

// An attempt checks one reduce task's output. Its time is part of every sample.
type attempt struct {
	checker     *Checker
	first, last int // the task's partitions
	summary
}

// Write implements [shuffle.Sink]. A problem is kept for Verify, since an error
// here would look like a task to retry.
func (a *attempt) Write(partition int, b shuffle.Batch) error {
	if len(b.Data) == 0 && b.Len == 0 || a.problem != "" {
		return nil
	}
	before := a.Records.Count
	a.Records.addBatch(b)
	if n := a.Records.Count - before; n != int64(b.Len) || n == 0 || b.Layout.Width() > 0 && b.Len*b.Layout.Width() != len(b.Data) {
		a.fail("a batch of %d bytes says that it has %d records, but holds %d", len(b.Data), b.Len, n)
		return nil
	}
	if partition < a.first || partition > a.last || partition < a.lastPartition {
		a.fail("partition %d came out of turn in the task for partitions %d to %d", partition, a.first, a.last)
	}
	if before == 0 {
		keyAt, valueAt, _ := b.Layout.Span(b.Data)
		a.firstKey, a.firstPartition = bytes.Clone(b.Data[keyAt:valueAt]), partition
		a.lastKey = bytes.Clone(a.firstKey)
	}
	switch a.checker.op {
	case shuffle.Sort:
		a.checkOrder(b)
	case shuffle.Group, shuffle.Cogroup:
		if before == 0 {
			a.Groups.add(hashKey(a.firstKey))
		}
		a.countRuns(b)
		a.checkPlace(partition, b)
	default:
		a.checkPlace(partition, b)
	}
	a.lastPartition = partition
	return nil
}

func (a *attempt) fail(format string, args ...any) {
	if a.problem == "" {
		a.problem = fmt.Sprintf(format, args...)
	}
}

// checkPlace looks at a few records of each batch, which costs next to nothing.
func (a *attempt) checkPlace(partition int, b shuffle.Batch) {
	const looks = 4
	width := b.Layout.Width()
	for i, data := 0, b.Data; i < min(looks, b.Len); i++ {
		if width > 0 && b.Len > looks {
			data = b.Data[i*(b.Len-1)/(looks-1)*width:]
		}
		keyAt, valueAt, end := b.Layout.Span(data)
		if want := a.checker.partitioner.Of(data[keyAt:valueAt]); want != partition {
			a.fail("key %s came out of partition %d, but belongs in %d", describe(a.checker.key, data[keyAt:valueAt]), partition, want)
		}
		data = data[end:]
	}
}

func (a *attempt) checkOrder(b shuffle.Batch) {
	previous := a.lastKey
	if width, size := b.Layout.Width(), b.Layout.Key; width > 0 && size >= 8 && len(previous) == size {
		before := binary.BigEndian.Uint64(previous)
		for data := b.Data; len(data) >= width; data = data[width:] {
			now := binary.BigEndian.Uint64(data)
			if now < before || size > 8 && now == before && bytes.Compare(previous, data[:size]) > 0 {
				a.fail("%s", a.checker.misordered(previous, data[:size]))
				return
			}
			previous, before = data[:size], now
		}
	} else {
		for key := range b.All() {
			if bytes.Compare(previous, key) > 0 {
				a.fail("%s", a.checker.misordered(previous, key))
				return
			}
			previous = key
		}
	}
	a.lastKey = append(a.lastKey[:0], previous...)
}

// countRuns counts each key that differs from the one before it.
func (a *attempt) countRuns(b shuffle.Batch) {
	previous := a.lastKey
	if width := b.Layout.Width(); width > 0 && b.Layout.Key == 8 && len(previous) == 8 {
		var runs, sum uint64
		before := word(previous)
		for data := b.Data; len(data) >= width; data = data[width:] {
			// No branch: where a short group ends cannot be predicted.
			now := word(data)
			differs := (now ^ before | -(now ^ before)) >> 63
			runs, sum, before = runs+differs, sum+mix(now)&-differs, now
		}
		a.Groups.merge(Checksum{int64(runs), sum})
		previous = b.Data[len(b.Data)-width:][:8]
	} else {
		for key := range b.All() {
			if !bytes.Equal(previous, key) {
				a.Groups.add(hashKey(key))
				previous = key
			}
		}
	}
	a.lastKey = append(a.lastKey[:0], previous...)
}

// Commit implements [engine.Attempt].
func (a *attempt) Commit() ([]byte, error) { return a.encode(), nil }

// Abort implements [engine.Attempt].
func (a *attempt) Abort() {}
