package batchfile

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math/bits"
	"os"
	"slices"
	"sort"
	"sync"

	"github.com/shufflebench/shufflebench/shuffle"
)

// readSize fits a core's cache beside the work that is done on a batch.
const readSize = 128 << 10

var buffers = sync.Pool{New: func() any { return new([]byte) }}

// A File is an open input. All its splits share its one or two descriptors.
type File struct {
	Info
	data, marks *os.File
	markCount   int64
}

// Open opens a file that [Write] made.
func Open(info Info) (*File, error) {
	f := &File{Info: info}
	var size int64
	var err error
	if f.data, size, err = open(info.Path); err == nil && size != info.Bytes {
		err = fmt.Errorf("%s has %d bytes, but was written with %d", info.Path, size, info.Bytes)
	}
	if err == nil && info.Layout.Width() == 0 {
		f.marks, size, err = open(info.Path + marksSuffix)
		f.markCount = size / markSize
	}
	if err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

func open(path string) (*os.File, int64, error) {
	stat, err := os.Stat(path)
	if err != nil {
		return nil, 0, err
	}
	file, err := os.Open(path)
	return file, stat.Size(), err
}

// Close closes the file. Nothing was written, so nothing can be lost.
func (f *File) Close() { _, _ = f.data.Close(), f.marks.Close() }

// Input cuts the file into n splits, as equal in bytes as whole records allow.
func (f *File) Input(n int) (shuffle.Input, error) {
	input := shuffle.Input{Layout: f.Layout, Bytes: f.Bytes, Splits: make([]shuffle.Split, n)}
	var from cut
	var buffer []byte
	for i := range n {
		to, err := f.cutAt(share(f.Bytes, i+1, n), &buffer)
		if err != nil {
			return shuffle.Input{}, err
		}
		input.Splits[i], from = &split{f, from, to}, to
	}
	return input, nil
}

// share is total*i/n, without overflow.
func share(total int64, i, n int) int64 {
	hi, lo := bits.Mul64(uint64(total), uint64(i))
	q, _ := bits.Div64(hi, lo, uint64(n))
	return int64(q)
}

// A cut is a place between records, and the index of the last mark at or before it.
type cut struct {
	mark
	index int64
}

// cutAt returns the last cut that is not past offset.
func (f *File) cutAt(offset int64, buffer *[]byte) (cut, error) {
	if width := int64(f.Layout.Width()); width > 0 {
		return cut{mark: mark{offset / width * width, offset / width}}, nil
	}
	index, from, to, err := f.around(func(m mark) bool { return m.offset > offset })
	if err != nil {
		return cut{}, err
	}
	b, err := f.read(from, to, buffer)
	if err != nil {
		return cut{}, err
	}
	head, _ := b.Cut(int(offset - from.offset))
	return cut{mark{from.offset + int64(len(head.Data)), from.record + int64(head.Len)}, index}, nil
}

// around returns the first mark for which past is true, and the mark before it with that
// one's index. If past is true of none, both are the end of the file.
func (f *File) around(past func(mark) bool) (index int64, from, to mark, err error) {
	to = mark{f.Bytes, f.Records}
	sort.Search(int(f.markCount), func(i int) bool {
		var entry [markSize]byte
		_, readErr := f.marks.ReadAt(entry[:], int64(i)*markSize)
		m := decodeMark(entry[:])
		if err = cmp.Or(err, readErr); err != nil || past(m) {
			to = m
			return true
		}
		index, from = int64(i), m
		return false
	})
	return index, from, to, err
}

func decodeMark(entry []byte) mark {
	return mark{int64(binary.LittleEndian.Uint64(entry)), int64(binary.LittleEndian.Uint64(entry[8:]))}
}

// read returns the records between two marks, in the buffer.
func (f *File) read(from, to mark, buffer *[]byte) (shuffle.Batch, error) {
	size := int(to.offset - from.offset)
	*buffer = slices.Grow((*buffer)[:0], size)[:size]
	if _, err := f.data.ReadAt(*buffer, from.offset); err != nil {
		return shuffle.Batch{}, fmt.Errorf("reading %s: %w", f.Path, err)
	}
	return shuffle.Batch{Layout: f.Layout, Data: *buffer, Len: int(to.record - from.record)}, nil
}
