package runs

import (
	"bytes"

	"github.com/shufflebench/shufflebench/internal/records"
	"github.com/shufflebench/shufflebench/shuffle"
)

// A Stream passes batches to emit, and stops at its first error.
type Stream func(emit func(shuffle.Batch) error) error

// Folded returns a sorted stream with one record per key, if the set has a
// combiner. Otherwise it returns the stream as it is.
func (s *Set) Folded(sorted Stream) Stream {
	if s.Combiner.IsZero() {
		return sorted
	}
	return func(emit func(shuffle.Batch) error) error {
		out := records.NewPacker(s.Memory, s.Layout, s.Env.FrameSize(), emit)
		var key, total, spare []byte
		open := false
		err := sorted(func(b shuffle.Batch) error {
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
		if err != nil {
			out.Discard()
			return err
		}
		if open {
			out.Add(key, total)
		}
		return out.Finish()
	}
}
