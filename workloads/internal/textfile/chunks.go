package textfile

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/shufflebench/shufflebench/internal/textio"
	"github.com/shufflebench/shufflebench/shuffle"
)

const (
	chunkSize = 512 << 10
	// maxRow is the longest word or row, in bytes.
	maxRow = 64 << 20
)

var (
	// ErrTooLong says that a word or a row does not end within the limit.
	ErrTooLong = fmt.Errorf("longer than %d MiB", maxRow>>20)
	// ErrBinary says that a file starts with bytes that text does not have.
	ErrBinary = errors.New("it holds NUL bytes: save it as UTF-8 text (or UTF-16 with a byte order mark), plain, gzip, zstd or lz4")

	errStop = errors.New("the first chunk was read")
)

// A reader gives a file's text, decompressed and decoded.
type reader struct {
	File
	file     *os.File
	buffered *bufio.Reader
	text     io.Reader
	plain    bool
}

// read calls use with the open file.
func (f File) read(use func(reader) error) error {
	file, err := os.Open(f.Path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }() // Nothing was written.
	r := reader{File: f, file: file, buffered: bufio.NewReaderSize(file, int(min(f.Size, 64<<10)))}
	if r.text, r.plain, err = textio.Open(r.buffered); err != nil {
		return fmt.Errorf("%s is damaged: %w", f.Path, err)
	}
	return use(r)
}

// Chunks passes all of the text to yield, which owns each chunk. cut returns how
// many leading bytes are whole words or rows, which may be none.
func (f File) Chunks(cut func([]byte) int, yield func([]byte) error) error {
	return f.read(func(r reader) error { return r.chunks(cut, yield) })
}

func (r reader) chunks(cut func([]byte) int, yield func([]byte) error) error {
	size := int64(chunkSize)
	if r.plain {
		size = min(size, r.Size+1)
	}
	data := make([]byte, 0, size)
	for first := true; ; first = false {
		// io.ReadFull would hide the difference between the end and a stream that is cut short.
		var err error
		for len(data) < cap(data) && err == nil {
			var n int
			n, err = r.text.Read(data[len(data):cap(data)])
			data = data[:len(data)+n]
		}
		switch {
		case first && bytes.IndexByte(data[:min(len(data), 4<<10)], 0) >= 0:
			return fmt.Errorf("%s is not text: %w", r.Path, ErrBinary)
		case errors.Is(err, io.EOF):
			return yield(data)
		case errors.Is(err, io.ErrUnexpectedEOF):
			return fmt.Errorf("%s is cut short: %w", r.Path, err)
		case err != nil:
			return fmt.Errorf("reading %s: %w", r.Path, err)
		}
		n := cut(data)
		if n == 0 {
			if len(data) > maxRow {
				return ErrTooLong
			}
			data = append(make([]byte, 0, min(2*len(data), maxRow+1)), data...)
			continue
		}
		rest := append(make([]byte, 0, len(data)-n+chunkSize), data[n:]...)
		if err := yield(data[:n]); err != nil {
			return err
		}
		data = rest
	}
}

// A Head is a file's first chunk.
type Head struct {
	Text []byte
	// Plain says that the file is neither compressed nor UTF-16.
	Plain bool
	// expansion estimates the bytes of text for each byte of the file.
	expansion float64
}

// Estimate is the size of all the files' records, given that this much of the head's text gave b.
func (h Head) Estimate(files []File, text int, b shuffle.Batch) (size int64) {
	for _, f := range files {
		size += f.Size
	}
	return int64(float64(size) * h.expansion * float64(len(b.Data)) / float64(max(text, 1)))
}

// Head reads the first chunk.
func (f File) Head(cut func([]byte) int) (head Head, err error) {
	err = f.read(func(r reader) error {
		err := r.chunks(cut, func(text []byte) error {
			head = Head{text, r.plain, 1}
			return errStop
		})
		if !errors.Is(err, errStop) {
			return err
		}
		offset, err := r.file.Seek(0, io.SeekCurrent)
		if consumed := offset - int64(r.buffered.Buffered()); !r.plain {
			head.expansion = float64(len(head.Text)) / float64(max(consumed, 1))
		}
		return err
	})
	return head, err
}
