package runs

import (
	"bytes"

	"github.com/shufflebench/shufflebench/internal/records"
	"github.com/shufflebench/shufflebench/shuffle"
)

// A Stream passes batches to emit, and stops at its first error.
type Stream func(emit func(shuffle.Batch) error) error

// A PartitionedStream is a Stream whose batches come by ascending partition.
type PartitionedStream func(emit func(partition int, b shuffle.Batch) error) error

// Folded returns a sorted stream with one record per key, if the set has a
// combiner. Otherwise it returns the stream as it is.
func (s *Set) Folded(sorted Stream) Stream {
	folded := s.FoldedByPartition(func(emit func(int, shuffle.Batch) error) error {
		return sorted(func(b shuffle.Batch) error { return emit(0, b) })
	})
	return func(emit func(shuffle.Batch) error) error {
		return folded(func(_ int, b shuffle.Batch) error { return emit(b) })
	}
}

// FoldedByPartition is like Folded, for a stream that is sorted within each partition.
func (s *Set) FoldedByPartition(sorted PartitionedStream) PartitionedStream {
	if s.Combiner.IsZero() {
		return sorted
	}
	return func(emit func(int, shuffle.Batch) error) error {
		var partition int
		out := records.NewPacker(s.Memory, s.Layout, s.Env.FrameSize(), func(b shuffle.Batch) error { return emit(partition, b) })
		var key, total, spare []byte
		open := false // whether key and total hold a record that is not yet in out
		err := sorted(func(next int, b shuffle.Batch) error {
			if open && next != partition {
				out.Add(key, total)
				out.Flush()
				open = false
			}
			partition = next
			for k, v := range b.All() {
				if open && bytes.Equal(k, key) {
					total, spare = s.Combiner.Fold(spare[:0], total, v), total
					continue
				}
				if open {
					out.Add(key, total)
				}
				key, total, open = append(key[:0], k...), append(total[:0], v...), true
			}
			return out.Err()
		})
		if err == nil && open {
			out.Add(key, total)
		}
		return out.Finish(err)
	}
}
