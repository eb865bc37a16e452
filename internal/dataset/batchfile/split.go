package batchfile

import (
	"bytes"
	"context"
	"fmt"

	"github.com/shufflebench/shufflebench/shuffle"
)

// A probe is one small read for a sample. A few keys from each of many probes
// cost little, and stay true to input that is sorted or clustered.
const (
	minProbes    = 32
	keysPerProbe = 4
)

type split struct {
	file     *File
	from, to cut
}

// Read implements [shuffle.Split].
func (s *split) Read(ctx context.Context, emit func(shuffle.Batch) error) error {
	buffer := buffers.Get().(*[]byte)
	defer buffers.Put(buffer)
	for at := s.from; at.offset < s.to.offset; {
		if err := ctx.Err(); err != nil {
			return err
		}
		next, err := s.after(at)
		if err != nil {
			return err
		}
		b, err := s.file.read(at.mark, next.mark, buffer)
		if err == nil {
			err = emit(b)
		}
		if err != nil {
			return err
		}
		at = next
	}
	return nil
}

// after returns the end of the batch that starts at a cut.
func (s *split) after(at cut) (cut, error) {
	if s.to.offset-at.offset <= readSize {
		return s.to, nil
	}
	if width := int64(s.file.Layout.Width()); width > 0 {
		n := max(readSize/width, 1)
		return cut{mark: mark{at.offset + n*width, at.record + n}}, nil
	}
	var entries [readSize / markSpacing * markSize]byte
	ahead := entries[:min(int64(len(entries)), (s.to.index-at.index)*markSize)]
	if _, err := s.file.marks.ReadAt(ahead, (at.index+1)*markSize); err != nil {
		return cut{}, fmt.Errorf("reading %s: %w", s.file.marks.Name(), err)
	}
	next := s.to
	for i := 0; i*markSize < len(ahead); i++ {
		m := decodeMark(ahead[i*markSize:])
		if i > 0 && m.offset-at.offset > readSize {
			break
		}
		next = cut{m, at.index + 1 + int64(i)}
	}
	return next, nil
}

// Sample implements [shuffle.KeySampler].
func (s *split) Sample(ctx context.Context, n int) ([][]byte, int64, error) {
	records := s.to.record - s.from.record
	n = int(min(int64(max(n, 0)), records))
	probes := max(min(n, minProbes), n/keysPerProbe)
	keys := make([][]byte, 0, n)
	buffer := buffers.Get().(*[]byte)
	defer buffers.Put(buffer)
	for i := range probes {
		if err := ctx.Err(); err != nil {
			return nil, 0, err
		}
		// Each probe takes the middle of its own stretch of the split.
		first, last := share(int64(n), i, probes), share(int64(n), i+1, probes)
		low, high := share(records, int(first), n), share(records, int(last), n)
		at := s.from.record + (low+high-(last-first))/2
		var err error
		if keys, err = s.file.appendKeys(keys, at, at+last-first, buffer); err != nil {
			return nil, 0, err
		}
	}
	return keys, records, nil
}

// appendKeys appends copies of the keys of the records in [first, end).
func (f *File) appendKeys(keys [][]byte, first, end int64, buffer *[]byte) ([][]byte, error) {
	width := int64(f.Layout.Width())
	for first < end {
		from, to := mark{first * width, first}, mark{end * width, end}
		var err error
		switch {
		case width == 0:
			_, from, to, err = f.around(func(m mark) bool { return m.record > first })
		case width > markSpacing:
			// Leave a large value on disk.
			key := make([]byte, f.Layout.Key)
			if _, err := f.data.ReadAt(key, from.offset); err != nil {
				return nil, fmt.Errorf("reading %s: %w", f.Path, err)
			}
			keys, first = append(keys, key), first+1
			continue
		}
		if err != nil {
			return nil, err
		}
		b, err := f.read(from, to, buffer)
		if err != nil {
			return nil, err
		}
		record := from.record
		for key := range b.All() {
			if record >= first {
				keys = append(keys, bytes.Clone(key))
			}
			if record++; record == end {
				break
			}
		}
		first = max(record, first+1)
	}
	return keys, nil
}
