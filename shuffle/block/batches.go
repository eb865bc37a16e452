package block

import (
	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/memory"
)

// A BatchReader is a [Reader] and a [Decoder], for records that this executor wrote.
type BatchReader struct {
	frames  *Reader
	decoder *Decoder
	layout  shuffle.Layout
}

// NewBatchReader returns a reader that reads files bufferSize bytes at a time.
func NewBatchReader(mem *memory.Grant, layout shuffle.Layout, bufferSize int) *BatchReader {
	return &BatchReader{NewReader(mem, bufferSize), NewDecoder(mem), layout}
}

// Reset starts on a list of extents, which must not change while it is read.
func (r *BatchReader) Reset(extents []Extent) { r.frames.Reset(extents) }

// Next returns a batch, or io.EOF. The batch is valid until the next call or, if
// it is lent, as long as its extent's memory is.
func (r *BatchReader) Next() (b shuffle.Batch, lent bool, err error) {
	frame, err := r.frames.Next()
	if err != nil {
		return b, false, err
	}
	b, err = r.decoder.Decode(frame, r.layout)
	return b, r.frames.Lent() && !frame.Compressed(), err
}

// Close frees the buffers.
func (r *BatchReader) Close() {
	r.decoder.Close()
	r.frames.Close()
}
