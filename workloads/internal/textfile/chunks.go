package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
)

const (
	chunkSize = 512 << 10
	// MaxPiece is the longest word or row, in bytes.
	MaxPiece = 64 << 20
)

var (
	// ErrTooLong says that no cut was found in MaxPiece bytes.
	ErrTooLong = fmt.Errorf("longer than %d MiB", MaxPiece>>20)
	// ErrBinary says that a file starts with bytes that text does not have.
	ErrBinary = errors.New("it holds NUL bytes: save it as UTF-8 text (or UTF-16 with a byte order mark), plain, gzip or zstd")

	errEnough = errors.New("enough was read")
)

// Chunks passes all of the text to yield, which owns each chunk. cut returns how
// many leading bytes are whole words or rows, which may be none.
func (f File) Chunks(cut func([]byte) int, yield func([]byte) error) error {
	r, err := open(f)
	if err != nil {
		return err
	}
	defer r.close()
	return f.chunks(r, cut, yield)
}

func (f File) chunks(r *reader, cut func([]byte) int, yield func([]byte) error) error {
	data := make([]byte, 0, chunkSize)
	if r.plain && f.Size < chunkSize {
		data = make([]byte, 0, f.Size+1)
	}
	for first := true; ; first = false {
		var err error
		for len(data) < cap(data) && err == nil {
			var n int
			n, err = r.Read(data[len(data):cap(data)])
			data = data[:len(data)+n]
		}
		switch {
		case first && bytes.IndexByte(data[:min(len(data), 4<<10)], 0) >= 0:
			return fmt.Errorf("%s is not text: %w", f.Path, ErrBinary)
		case errors.Is(err, io.EOF):
			return yield(data)
		case errors.Is(err, io.ErrUnexpectedEOF):
			return fmt.Errorf("%s is cut short: %w", f.Path, err)
		case err != nil:
			return fmt.Errorf("reading %s: %w", f.Path, err)
		}
		n := cut(data)
		if n == 0 {
			if len(data) > MaxPiece {
				return ErrTooLong
			}
			data = append(make([]byte, 0, min(2*len(data), MaxPiece+1)), data...)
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
	// Expansion estimates the bytes of text for each byte of the file.
	Expansion float64
	// Plain says that the file is neither compressed nor UTF-16.
	Plain bool
}

// Head reads the first chunk.
func (f File) Head(cut func([]byte) int) (Head, error) {
	r, err := open(f)
	if err != nil {
		return Head{}, err
	}
	defer r.close()
	head := Head{Expansion: 1, Plain: r.plain}
	err = f.chunks(r, cut, func(text []byte) error {
		head.Text = text
		return errEnough
	})
	if !errors.Is(err, errEnough) {
		return Head{}, err
	}
	consumed, err := r.consumed()
	if !r.plain {
		head.Expansion = float64(len(head.Text)) / float64(max(consumed, 1))
	}
	return head, err
}
