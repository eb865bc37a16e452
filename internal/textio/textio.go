// Package textio opens text as people save it: with or without a byte order mark, in
// UTF-8 or UTF-16, plain or compressed.
package textio

import (
	"bufio"
	"fmt"
	"io"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Open is [Decode] for input that may also be gzip, zstd or lz4. It tells which by the
// first bytes, since files get renamed. If compressed input was cut short, reading the
// text ends in [io.ErrUnexpectedEOF]. There is nothing to close.
//
// plain says that r is neither compressed nor UTF-16, so that a part of it can be read alone.
func Open(r *bufio.Reader) (text io.Reader, plain bool, err error) {
	head, _ := r.Peek(4) // The next read repeats an error.
	switch magic := string(head); {
	case strings.HasPrefix(magic, "\x1f\x8b"):
		text, err = gzip.NewReader(r)
	case magic == "\x28\xb5\x2f\xfd", magic == "\x50\x2a\x4d\x18": // pzstd starts with the second.
		text, err = zstd.NewReader(r, zstd.WithDecoderConcurrency(1)) // This starts no goroutine.
	case magic == "\x04\x22\x4d\x18":
		text = lz4.NewReader(r)
	default:
		text, plain = r, !strings.HasPrefix(magic, "\xff\xfe") && !strings.HasPrefix(magic, "\xfe\xff")
	}
	if err != nil {
		return nil, false, err
	}
	return Decode(text), plain, nil
}

// Decode gives UTF-8 if r starts with a byte order mark, which it drops. Otherwise
// it passes the bytes on as they are, so that none is merged or lost.
func Decode(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

// ReadAll decodes all of r, and refuses more than limit bytes of text.
func ReadAll(r io.Reader, limit int64) ([]byte, error) {
	text, err := io.ReadAll(io.LimitReader(Decode(r), limit+1))
	if int64(len(text)) > limit {
		return nil, fmt.Errorf("it is over the limit of %s", humanize.IBytes(uint64(limit)))
	}
	return text, err
}
