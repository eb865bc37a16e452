package spill

import (
	"context"
	"errors"
	"io"

	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/block"
	"github.com/shufflebench/shufflebench/shuffle/memory"
	"github.com/shufflebench/shufflebench/shuffle/timeline"
)

// A Writer appends runs of records to a new spill file. A run is one block or
// several. Close frees the buffer, and leaves the file for the caller to remove.
type Writer struct {
	*block.Writer
	File  File
	runAt int64
}

// NewWriter creates the file, and takes a buffer of bufferSize bytes from mem.
func NewWriter(env *shuffle.Env, codec shuffle.Codec, mem *memory.Grant, bufferSize int) (*Writer, error) {
	w := &Writer{File: File{Env: env}}
	if err := w.File.Create(); err != nil {
		return nil, err
	}
	w.Writer = block.NewWriter(w.File.handle, codec, mem, bufferSize)
	return w, nil
}

// Begin counts one spill and opens its span in the timeline. A run that only
// merges earlier ones is not a new spill, and is written without it.
func Begin(ctx context.Context, env *shuffle.Env) timeline.Step {
	env.Counters.Spills.Add(1)
	return timeline.Of(ctx).Begin(timeline.Spill)
}

// EndRun flushes the records since its last call, counts their bytes, and
// returns where they are.
func (w *Writer) EndRun(ctx context.Context) (block.Extent, error) {
	last := w.EndBlock()
	run := block.Extent{File: last.File, Offset: w.runAt, Size: last.Offset + last.Size - w.runAt}
	w.runAt += run.Size
	w.File.countBytes(ctx, run.Size)
	return run, w.Flush()
}

// A Reader reads records that this executor wrote. It verifies checksums, but
// trusts the records' lengths.
type Reader struct {
	frames  *block.Reader
	decoder *block.Decoder
	layout  shuffle.Layout
}

// NewReader returns a reader that reads files bufferSize bytes at a time.
func NewReader(mem *memory.Grant, layout shuffle.Layout, bufferSize int) *Reader {
	return &Reader{block.NewReader(mem, bufferSize), block.NewDecoder(mem), layout}
}

// Reset starts on a list of extents, which must not change while it is read.
func (r *Reader) Reset(extents []block.Extent) { r.frames.Reset(extents) }

// Next returns a batch, which is empty only at the end or with an error. It is valid
// until the next call or, if lent is true, as long as its extent's memory is.
func (r *Reader) Next() (b shuffle.Batch, lent bool, err error) {
	frame, err := r.frames.Next()
	if errors.Is(err, io.EOF) {
		return b, false, nil
	}
	if err != nil {
		return b, false, err
	}
	b, err = r.decoder.Decode(frame, r.layout)
	return b, r.frames.Lent() && !frame.Compressed(), err
}

// Each passes every batch of the extents to emit.
func (r *Reader) Each(extents []block.Extent, emit func(b shuffle.Batch, lent bool) error) error {
	for r.Reset(extents); ; {
		b, lent, err := r.Next()
		if b.Len == 0 {
			return err
		}
		if err := emit(b, lent); err != nil {
			return err
		}
	}
}

// Close frees the buffers.
func (r *Reader) Close() {
	r.decoder.Close()
	r.frames.Close()
}
