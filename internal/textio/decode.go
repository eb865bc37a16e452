// Package textio opens text as people save it: with or without a byte order mark, in
// UTF-8 or UTF-16, plain or compressed.
package textio

import (
	"fmt"
	"io"

	"github.com/dustin/go-humanize"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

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
