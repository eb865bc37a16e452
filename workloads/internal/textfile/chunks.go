package textfile

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/shufflebench/shufflebench/internal/textio"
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

// A Chunk is whole words or rows of a file's text, decompressed and decoded.
type Chunk struct {
	Text []byte
	// Plain says that the file is neither compressed nor UTF-16.
	Plain bool
	// consumed is how much of the file had been read.
	consumed int64
}

// Chunks passes all of the text to yield, which owns each chunk. cut returns how
// many leading bytes are whole words or rows, which may be none.
func (f File) Chunks(cut func([]byte) int, yield func(Chunk) error) error {
	file, err := os.Open(f.Path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }() // Nothing was written.
	buffered := bufio.NewReaderSize(file, int(min(f.Size, 64<<10)))
	text, plain, err := textio.Open(buffered)
	if err != nil {
		return fmt.Errorf("%s is damaged: %w", f.Path, err)
	}
	chunkOf := func(data []byte) Chunk {
		offset, _ := file.Seek(0, io.SeekCurrent) // A regular file has one.
		return Chunk{data, plain, offset - int64(buffered.Buffered())}
	}
	size := int64(chunkSize)
	if plain {
		size = min(size, f.Size+1)
	}
	data := make([]byte, 0, size)
	for first := true; ; first = false {
		// io.ReadFull would hide the difference between the end and a stream that is cut short.
		for len(data) < cap(data) && err == nil {
			var n int
			n, err = text.Read(data[len(data):cap(data)])
			data = data[:len(data)+n]
		}
		switch {
		case first && bytes.IndexByte(data[:min(len(data), 4<<10)], 0) >= 0:
			return fmt.Errorf("%s is not text: %w", f.Path, ErrBinary)
		case errors.Is(err, io.EOF):
			return yield(chunkOf(data))
		case errors.Is(err, io.ErrUnexpectedEOF):
			return fmt.Errorf("%s is cut short: %w", f.Path, err)
		case err != nil:
			return fmt.Errorf("reading %s: %w", f.Path, err)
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
		if err := yield(chunkOf(data[:n])); err != nil {
			return err
		}
		data = rest
	}
}

// Head reads the first chunk.
func (f File) Head(cut func([]byte) int) (head Chunk, err error) {
	err = f.Chunks(cut, func(first Chunk) error {
		head = first
		return errStop
	})
	if errors.Is(err, errStop) {
		return head, nil
	}
	return head, err
}
