package block

import (
	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/memory"
	"github.com/shufflebench/shufflebench/shuffle/vfs"
)

// A Writer writes blocks one after another to a new file, through one buffer.
// No frame is larger than the buffer, unless a single record is.
type Writer struct {
	file    *vfs.Handle
	encoder *Encoder
	mem     *memory.Grant
	buf     []byte // sealed frames, then the open one
	frameAt int    // where the open frame starts
	records int    // in the open frame
	flushed int64
	blockAt int64
}

// NewWriter returns a writer with a buffer of bufferSize bytes from mem.
func NewWriter(file *vfs.Handle, codec shuffle.Codec, mem *memory.Grant, bufferSize int) *Writer {
	return &Writer{file: file, encoder: NewEncoder(codec), mem: mem, buf: mem.Force(bufferSize)[:0]}
}

// Write adds records to the current block.
func (w *Writer) Write(b shuffle.Batch) error {
	for b.Len > 0 {
		header := 0
		if w.records == 0 {
			header = HeaderSize
		}
		head, tail := b.Cut(cap(w.buf) - len(w.buf) - header)
		var err error
		switch {
		case head.Len > 0:
			w.buf = append(w.buf[:len(w.buf)+header], head.Data...)
			w.records += head.Len
		case len(w.buf) > 0:
			err = w.Flush()
		default:
			head, tail = b.CutSome(0)
			err = w.writeOversized(head)
		}
		if err != nil {
			return err
		}
		b = tail
	}
	return nil
}

func (w *Writer) writeOversized(record shuffle.Batch) error {
	buf := w.mem.Force(HeaderSize + len(record.Data))
	defer w.mem.Free(buf)
	copy(buf[HeaderSize:], record.Data)
	return w.writeOut(w.encoder.Seal(buf, record.Len))
}

// EndBlock ends the current block and returns where it lies once flushed.
func (w *Writer) EndBlock() Extent {
	w.seal()
	start := w.blockAt
	w.blockAt = w.flushed + int64(len(w.buf))
	return Extent{File: w.file, Offset: start, Size: w.blockAt - start}
}

// Flush writes the buffer to the file.
func (w *Writer) Flush() error {
	w.seal()
	frames := w.buf
	w.buf, w.frameAt = w.buf[:0], 0
	if len(frames) == 0 {
		return nil
	}
	return w.writeOut(frames)
}

// Close frees the buffer, without flushing it.
func (w *Writer) Close() {
	w.mem.Free(w.buf)
	w.buf = nil
}

func (w *Writer) seal() {
	if w.records > 0 {
		w.frameAt += len(w.encoder.Seal(w.buf[w.frameAt:], w.records))
		w.buf, w.records = w.buf[:w.frameAt], 0
	}
}

func (w *Writer) writeOut(frames []byte) error {
	offset := w.flushed
	w.flushed += int64(len(frames))
	return w.file.WriteAt(frames, offset)
}
