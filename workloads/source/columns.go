package source

import (
	"bytes"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// Columns are joined by byte 0. Within a column, byte 0 is written as 1 1, and byte 1 as 1 2.
const (
	divider = 0
	escape  = 1
)

// AppendColumn appends the i-th text of a key or a value of kind [Columns], counting
// from 0. Keys made this way are equal only if all their columns are, and sort column by column.
func AppendColumn(dst []byte, i int, text string) []byte {
	if i > 0 {
		dst = append(dst, divider)
	}
	from := 0
	for at := range len(text) {
		if c := text[at]; c <= escape {
			dst = append(append(dst, text[from:at]...), escape, c+1)
			from = at + 1
		}
	}
	return append(dst, text[from:]...)
}

var escapes = strings.NewReplacer("\x01\x01", "\x00", "\x01\x02", "\x01")

func unescape(packed []byte) []byte {
	if bytes.IndexByte(packed, escape) < 0 {
		return packed
	}
	return []byte(escapes.Replace(string(packed)))
}

func appendColumns(dst, packed []byte, names []string) []byte {
	brackets := "[]"
	named := len(names) == bytes.Count(packed, []byte{divider})+1
	if named {
		brackets = "{}"
	}
	dst = append(dst, brackets[0])
	i := 0
	for column := range bytes.SplitSeq(packed, []byte{divider}) {
		if i > 0 {
			dst = append(dst, ',')
		}
		if named {
			dst, _ = jsontext.AppendQuote(dst, names[i]) // A name must be a string, so bytes that are not UTF-8 are replaced.
			dst = append(dst, ':')
		}
		dst = appendText(dst, unescape(column))
		i++
	}
	return append(dst, brackets[1])
}
