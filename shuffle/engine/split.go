package engine

import (
	"context"
	"fmt"

	"github.com/shufflebench/shufflebench/shuffle"
)

// A checkedSplit checks each batch of a split and the context. It remembers a
// failure, so that an implementation cannot take half a split for all of it.
type checkedSplit struct {
	split  shuffle.Split
	layout shuffle.Layout
	err    error
	// faulty says that err came from the split or from a check of its batches, and not from emit.
	faulty  bool
	records int64
	largest int // of its batches, in bytes
}

func (s *checkedSplit) Read(ctx context.Context, emit func(shuffle.Batch) error) error {
	var stopped, refusal error
	s.records = 0
	s.err = s.split.Read(ctx, func(b shuffle.Batch) error {
		if stopped == nil {
			if stopped = checkBatch(ctx, b, s.layout); stopped == nil && b.Len > 0 {
				s.records, s.largest = s.records+int64(b.Len), max(s.largest, len(b.Data))
				refusal = emit(b)
				stopped = refusal
			}
		}
		return stopped
	})
	if s.err == nil {
		s.err = stopped
	}
	s.faulty = s.err != nil && refusal == nil
	return s.err
}

// checkBatch makes the checks that do not need a look at every record.
func checkBatch(ctx context.Context, b shuffle.Batch, want shuffle.Layout) error {
	size, width := len(b.Data), want.Width()
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case b.Len == 0 && size == 0:
		return nil
	case b.Layout != want:
		return fmt.Errorf("a batch has the layout %+v, not %+v", b.Layout, want)
	case b.Len <= 0 || b.Len > size || width > 0 && b.Len*width != size:
		return fmt.Errorf("a batch of %d bytes cannot hold %d records of layout %+v", size, b.Len, want)
	}
	for len(b.Data) > shuffle.MaxRecordSize {
		var head shuffle.Batch
		if head, b = b.Cut(shuffle.MaxRecordSize); head.Len == 0 {
			return fmt.Errorf("a record may take at most %d MiB", shuffle.MaxRecordSize>>20)
		}
	}
	return nil
}

// A recodedSplit gives a split's records in another layout, with a tag before
// each value.
type recodedSplit struct {
	split  shuffle.Split
	layout shuffle.Layout
	tag    []byte // one byte, or none
	buf    []byte
}

func (s *recodedSplit) Read(ctx context.Context, emit func(shuffle.Batch) error) error {
	return s.split.Read(ctx, func(b shuffle.Batch) error {
		for b.Len > 0 {
			var out shuffle.Batch
			if b.Layout == pairs && s.layout == taggedPairs {
				out, b = s.tagPairs(b)
			} else {
				out, b = s.recode(b)
			}
			if err := emit(out); err != nil {
				return err
			}
		}
		return nil
	})
}

// recode fills the buffer. A record larger than that goes alone, on the heap.
func (s *recodedSplit) recode(b shuffle.Batch) (out, rest shuffle.Batch) {
	out = shuffle.Batch{Layout: s.layout, Data: s.buf[:0]}
	for ; b.Len > 0; b.Len, out.Len = b.Len-1, out.Len+1 {
		keyAt, valueAt, end := b.Layout.Span(b.Data)
		keyLen, valueLen := valueAt-keyAt, len(s.tag)+end-valueAt
		if out.Len > 0 && len(out.Data)+s.layout.Size(keyLen, valueLen) > len(s.buf) {
			break
		}
		out.Data = append(s.layout.AppendLengths(out.Data, keyLen, valueLen), b.Data[keyAt:valueAt]...)
		out.Data = append(append(out.Data, s.tag...), b.Data[valueAt:end]...)
		b.Data = b.Data[end:]
	}
	return out, b
}

// The commonest layout has a fast path, which tags records with no call to copy.
var pairs, taggedPairs = shuffle.Layout{Key: 8, Value: 8}, shuffle.Layout{Key: 8, Value: 9}

func (s *recodedSplit) tagPairs(b shuffle.Batch) (out, rest shuffle.Batch) {
	head, rest := b.Cut(len(s.buf) / 17 * 16)
	tag := s.tag[0]
	for i := range head.Len {
		from, to := (*[16]byte)(head.Data[i*16:]), (*[17]byte)(s.buf[i*17:])
		*(*[8]byte)(to[:8]), to[8], *(*[8]byte)(to[9:]) = [8]byte(from[:8]), tag, [8]byte(from[8:])
	}
	return shuffle.Batch{Layout: taggedPairs, Data: s.buf[:head.Len*17], Len: head.Len}, rest
}
