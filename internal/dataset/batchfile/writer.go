// Package batchfile keeps one input on disk as encoded records, and cuts it into any
// number of splits. Reading a split costs one copy, and no parsing.
//
// The file is records end to end, in [shuffle.Layout] encoding. Where their
// widths vary, FILE.marks is a sparse index. It has an entry for a record every
// few kilobytes, and a last one for the end of the file:
//
//	offset (8 bytes) | records before it (8 bytes)
package batchfile

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"os"

	"github.com/zeebo/xxh3"

	"github.com/shufflebench/shufflebench/shuffle"
)

const (
	marksSuffix = ".marks"
	markSize    = 16
	markSpacing = 4 << 10
)

// Info describes a finished file.
type Info struct {
	Path    string         `json:"path"`
	Layout  shuffle.Layout `json:"layout"`
	Records int64          `json:"records"`
	Bytes   int64          `json:"bytes"`
	Digest  uint64         `json:"digest,string"`
}

// A mark is a place between two records.
type mark struct{ offset, record int64 }

// ErrRestart is returned by a reader that has to start over, as when a late row changes
// how the earlier ones are read. [Write] drops what it was given, and calls the reader again.
var ErrRestart = errors.New("the input must be read again")

// Write makes the file at path from the batches that read gives. After an
// error, the caller removes what is left.
func Write(path string, layout shuffle.Layout, read func(emit func(shuffle.Batch) error) error) (Info, error) {
	w := &writer{info: Info{Path: path, Layout: layout}, hash: xxh3.New()}
	err := create(path, func(data *bufio.Writer) error {
		w.data = data
		if layout.Width() > 0 {
			return read(w.write)
		}
		return create(path+marksSuffix, func(marks *bufio.Writer) error {
			w.marks = marks
			err := read(w.write)
			w.mark(mark{w.info.Bytes, w.info.Records})
			return err
		})
	})
	if errors.Is(err, ErrRestart) {
		return Write(path, layout, read)
	}
	w.info.Digest = w.hash.Sum64()
	return w.info, err
}

func create(path string, fill func(*bufio.Writer) error) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	buffered := bufio.NewWriterSize(file, 64<<10)
	if err = fill(buffered); err == nil {
		err = buffered.Flush()
	}
	return cmp.Or(err, file.Close())
}

type writer struct {
	info        Info
	data, marks *bufio.Writer
	hash        *xxh3.Hasher
	nextMark    int64
}

func (w *writer) write(b shuffle.Batch) error {
	if b.Layout != w.info.Layout {
		return fmt.Errorf("a batch has layout %v, but its input has %v", b.Layout, w.info.Layout)
	}
	at, n := b.Len*b.Layout.Width(), b.Len
	if w.marks != nil {
		for at, n = 0, 0; at < len(b.Data); n++ {
			if offset := w.info.Bytes + int64(at); offset >= w.nextMark {
				w.mark(mark{offset, w.info.Records + int64(n)})
			}
			_, _, size := b.Layout.Span(b.Data[at:])
			if size > shuffle.MaxRecordSize {
				return fmt.Errorf("a record may take at most %d MiB", shuffle.MaxRecordSize>>20)
			}
			at += size
		}
	}
	if at != len(b.Data) || n != b.Len {
		return errors.New("a batch's bytes do not match its layout and length")
	}
	w.info.Records += int64(n)
	w.info.Bytes += int64(at)
	_, _ = w.hash.Write(b.Data) // A hash cannot fail.
	_, err := w.data.Write(b.Data)
	return err
}

func (w *writer) mark(m mark) {
	entry := binary.LittleEndian.AppendUint64(w.marks.AvailableBuffer(), uint64(m.offset))
	_, _ = w.marks.Write(binary.LittleEndian.AppendUint64(entry, uint64(m.record))) // Flush reports the error.
	w.nextMark = m.offset + markSpacing
}
