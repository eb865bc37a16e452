package tuned

import (
	"bytes"
	"cmp"
	"encoding/binary"

	"github.com/shufflebench/shufflebench/internal/records"
	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/part"
)

// isHot reports whether the input is so large that one key probably has most of its records.
func (r *reducer) isHot(in source) bool {
	usual := r.Job.Bytes / int64(r.Job.Reducers()*r.pieces)
	return usual > 0 && in.bytes > 2*usual || footprint(r.Job.Layouts[0], in.bytes) > r.mem.Share()/2
}

// withoutHotKey returns the input without the records of one key, which it emits as
// they arrive. Nothing else is emitted meanwhile, so they form a group, and they take
// no memory. A sort can do this only for its least key, and passes that with
// chosen set. Otherwise the key is the likely majority of the first batch.
func (r *reducer) withoutHotKey(in source, key []byte, chosen bool, emit func(shuffle.Batch) error) source {
	return source{in.bytes, func(consume func(part.Origin, shuffle.Batch) error) error {
		layout := r.Job.Layouts[0]
		hot := records.NewPacker(r.mem, layout, r.FrameSize(), emit)
		others := records.NewPacker(r.mem, layout, r.FrameSize(), func(b shuffle.Batch) error { return consume(part.Origin{}, b) })

		err := in.read(func(_ part.Origin, b shuffle.Batch) error {
			if !chosen {
				key, chosen = bytes.Clone(likelyMajority(b)), true
			}
			for to, next := hot, others; b.Len > 0; to, next = next, to {
				n, size := leadingRun(b, key, to == hot)
				to.AddAll(shuffle.Batch{Layout: layout, Data: b.Data[:size], Len: n})
				b.Data, b.Len = b.Data[size:], b.Len-n
			}
			return cmp.Or(hot.Err(), others.Err())
		})
		return others.Finish(hot.Finish(err))
	}}
}

// likelyMajority returns the key of most of the records, if there is one (Boyer and Moore).
func likelyMajority(b shuffle.Batch) (leader []byte) {
	lead := 0
	for key := range b.All() {
		switch {
		case lead == 0:
			leader, lead = key, 1
		case bytes.Equal(key, leader):
			lead++
		default:
			lead--
		}
	}
	return leader
}

// leadingRun measures the records at the start of b that have the key, or that do not.
func leadingRun(b shuffle.Batch, key []byte, have bool) (n, size int) {
	if width := b.Layout.Width(); width > 0 && b.Layout.Key == 8 && len(key) == 8 {
		word := binary.LittleEndian.Uint64(key)
		for size < len(b.Data) && (binary.LittleEndian.Uint64(b.Data[size:]) == word) == have {
			n, size = n+1, size+width
		}
		return n, size
	}
	for size < len(b.Data) {
		record := b.Data[size:]
		keyAt, valueAt, end := b.Layout.Span(record)
		if bytes.Equal(record[keyAt:valueAt], key) != have {
			break
		}
		n, size = n+1, size+end
	}
	return n, size
}
