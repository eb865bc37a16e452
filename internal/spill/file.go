// Package spill writes what does not fit in the memory budget to a scratch file,
// and reports it in the job's counters and timeline.
//
// A [File] takes finished frames at offsets that its caller chooses. A [Writer]
// appends runs of records to a File, and a [Reader] reads records back.
package spill

import (
	"context"

	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/timeline"
	"github.com/shufflebench/shufflebench/shuffle/vfs"
)

// A File is a spill file, for one goroutine at a time. It is created by its first write.
type File struct {
	Env *shuffle.Env
	// Buffer is where [File.WriteBuffered] collects small writes. The caller lends
	// it empty, and may take it back after [File.Flush].
	Buffer []byte

	handle    *vfs.Handle
	bufferAt  int64 // the offset in the file of Buffer's first byte
	uncounted bool  // whether there was a write since the last EndSpill
}

// Handle returns the scratch file, or nil if it has not been created.
func (f *File) Handle() *vfs.Handle { return f.handle }

// Create creates the scratch file, unless it exists.
func (f *File) Create() (err error) {
	if f.handle == nil {
		f.handle, err = f.Env.Scratch.Create("spill")
	}
	return err
}

// WriteAt writes data at once, as a spill span of its own in the timeline.
func (f *File) WriteAt(ctx context.Context, data []byte, offset int64) error {
	if err := f.Create(); err != nil {
		return err
	}
	defer timeline.Of(ctx).Begin(timeline.Spill).End()
	f.countBytes(ctx, int64(len(data)))
	f.uncounted = true
	return f.handle.WriteAt(data, offset)
}

// WriteBuffered is like WriteAt, but joins adjacent writes into large ones, which
// cost the page cache much less.
func (f *File) WriteBuffered(ctx context.Context, data []byte, offset int64) (err error) {
	if offset != f.bufferAt+int64(len(f.Buffer)) {
		err = f.Flush(ctx)
		f.bufferAt = offset
	}
	for len(data) > 0 && err == nil {
		// Ending each write on a multiple of the buffer's size keeps the pages whole.
		size := cap(f.Buffer)
		room := size - int(f.bufferAt%int64(size)) - len(f.Buffer)
		n := min(room, len(data))
		f.Buffer, data = append(f.Buffer, data[:n]...), data[n:]
		if n == room {
			err = f.Flush(ctx)
		}
	}
	return err
}

// Flush writes what WriteBuffered has collected.
func (f *File) Flush(ctx context.Context) error {
	data, offset := f.Buffer, f.bufferAt
	if len(data) == 0 {
		return nil
	}
	f.Buffer, f.bufferAt = data[:0], offset+int64(len(data))
	return f.WriteAt(ctx, data, offset)
}

// EndSpill counts the writes since its last call, if there were any, as one spill.
func (f *File) EndSpill() {
	if f.uncounted {
		f.Env.Counters.Spills.Add(1)
		f.uncounted = false
	}
}

// Remove deletes the file, if it was created.
func (f *File) Remove() error {
	if f.handle == nil {
		return nil
	}
	return f.handle.Remove()
}

func (f *File) countBytes(ctx context.Context, size int64) {
	f.Env.Counters.SpillBytes.Add(size)
	timeline.Of(ctx).Add(size, 0)
}
