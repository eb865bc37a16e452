// Package spool parks batches in one temporary file, to be read back in lists.
package spool

import (
	"context"
	"os"
	"slices"
	"sync/atomic"

	"github.com/shufflebench/shufflebench/shuffle"
)

// A File has no name, so nothing is left of it however the process ends.
// Goroutines may share it.
type File struct {
	file *os.File
	size atomic.Int64
}

// An Extent is where one batch is.
type Extent struct {
	Layout    shuffle.Layout
	Offset    int64
	Size, Len int
}

// Create makes a file in dir.
func Create(dir string) (*File, error) {
	file, err := os.CreateTemp(dir, "spool-")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(file.Name()); err != nil {
		_ = file.Close() // The first error is the one to report.
		return nil, err
	}
	return &File{file: file}, nil
}

// Put writes a batch.
func (f *File) Put(b shuffle.Batch) (Extent, error) {
	size := int64(len(b.Data))
	at := f.size.Add(size) - size
	_, err := f.file.WriteAt(b.Data, at)
	return Extent{b.Layout, at, len(b.Data), b.Len}, err
}

// Close gives the file's space back. Nothing in it is wanted, so it cannot fail.
func (f *File) Close() { _ = f.file.Close() }

// A List is a [shuffle.Split] of batches that were put in a file.
type List struct {
	File    *File
	Extents []Extent
}

// Read implements [shuffle.Split].
func (l List) Read(ctx context.Context, emit func(shuffle.Batch) error) error {
	var data []byte
	for _, e := range l.Extents {
		if err := ctx.Err(); err != nil {
			return err
		}
		data = slices.Grow(data[:0], e.Size)[:e.Size]
		if _, err := l.File.file.ReadAt(data, e.Offset); err != nil {
			return err
		}
		if err := emit(shuffle.Batch{Layout: e.Layout, Data: data, Len: e.Len}); err != nil {
			return err
		}
	}
	return nil
}
