package source

import (
	"encoding/binary"
	"encoding/hex"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// A Field says how to print a key or a value, in the rows of --emit and in messages.
// The zero Field is text.
type Field struct {
	Kind Kind `json:"kind,omitempty"`
	// Decimals is how many of a Number's digits follow the point.
	Decimals int `json:"decimals,omitempty"`
	// Names, if any, make Columns an object and not an array.
	Names []string `json:"names,omitempty"`
}

// A Kind says what the bytes of a [Field] are.
type Kind string

// The kinds.
const (
	// Text is printed as a string, or as {"hex":"…"} where the bytes are not UTF-8.
	Text Kind = ""
	// Hex is any bytes, printed as a string of hexadecimal digits.
	Hex Kind = "hex"
	// Number is an 8-byte little-endian signed integer.
	Number Kind = "number"
	// Columns is several texts, packed by [AppendColumn].
	Columns Kind = "columns"
)

// AppendJSON appends a key or a value as --emit prints it.
func (f Field) AppendJSON(dst, b []byte) []byte {
	switch {
	case f.Kind == Number && len(b) == 8:
		return appendDecimal(dst, int64(binary.LittleEndian.Uint64(b)), max(f.Decimals, 0))
	case f.Kind == Columns:
		return appendColumns(dst, b, f.Names)
	case f.Kind == Text:
		return appendText(dst, b)
	default:
		return appendHex(dst, b)
	}
}

// appendDecimal appends n/10^decimals exactly, with no zeros after the last digit.
func appendDecimal(dst []byte, n int64, decimals int) []byte {
	digits, negative := strings.CutPrefix(strconv.FormatInt(n, 10), "-")
	if negative {
		dst = append(dst, '-')
	}
	digits = strings.Repeat("0", max(decimals+1-len(digits), 0)) + digits
	point := len(digits) - decimals
	dst = append(dst, digits[:point]...)
	if fraction := strings.TrimRight(digits[point:], "0"); fraction != "" {
		dst = append(append(dst, '.'), fraction...)
	}
	return dst
}

func appendHex(dst, b []byte) []byte {
	return append(hex.AppendEncode(append(dst, '"'), b), '"')
}

func appendText(dst, b []byte) []byte {
	if quoted, err := jsontext.AppendQuote(dst, b); err == nil {
		return quoted
	}
	return append(appendHex(append(dst, `{"hex":`...), b), '}')
}
