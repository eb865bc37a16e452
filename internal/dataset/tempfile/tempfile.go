// Package tempfile holds data that may not fit in memory while an answer is computed or
// printed. One [File] backs any number of [List]s of batches.
package tempfile

import (
	"context"
	"os"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/shufflebench/shufflebench/shuffle"
)

// A File has no name, so nothing is left of it however the process ends.
type File struct {
	file *os.File
	size atomic.Int64
}

// Create makes a file in dir.
func Create(dir string) (*File, error) {
	file, err := os.CreateTemp(dir, "temp-")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(file.Name()); err != nil {
		_ = file.Close() // The first error is the one to report.
		return nil, err
	}
	return &File{file: file}, nil
}

// Close gives the file's space back. Nothing in it is wanted, so it cannot fail.
func (f *File) Close() { _ = f.file.Close() }

// A List is a [shuffle.Split] of batches in a file. Goroutines may add to it at once,
// and it is read when they are done.
type List struct {
	File *File
	// Bytes is the size of all its batches.
	Bytes int64

	mu      sync.Mutex
	extents []extent
}

// An extent is where one batch is.
type extent struct {
	layout        shuffle.Layout
	offset        int64
	size, records int
}

// Add writes a batch.
func (l *List) Add(b shuffle.Batch) error {
	size := int64(len(b.Data))
	offset := l.File.size.Add(size) - size
	_, err := l.File.file.WriteAt(b.Data, offset)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.extents, l.Bytes = append(l.extents, extent{b.Layout, offset, len(b.Data), b.Len}), l.Bytes+size
	return err
}

// Read implements [shuffle.Split].
func (l *List) Read(ctx context.Context, emit func(shuffle.Batch) error) error {
	var data []byte
	for _, e := range l.extents {
		if err := ctx.Err(); err != nil {
			return err
		}
		data = slices.Grow(data[:0], e.size)[:e.size]
		if _, err := l.File.file.ReadAt(data, e.offset); err != nil {
			return err
		}
		if err := emit(shuffle.Batch{Layout: e.layout, Data: data, Len: e.records}); err != nil {
			return err
		}
	}
	return nil
}
