// Package jsonl prints a shuffle's output as JSON Lines. A [Field] says how to
// print a key or a value, and a [Writer] gives each op's rows their shape.
package jsonl

import (
	"encoding/binary"
	"encoding/hex"
	"math/big"
	"strings"
	"unicode/utf8"
)

// A Kind is a way to read bytes.
type Kind string

// The kinds.
const (
	// Text is a string, or {"hex":"…"} where the bytes are not UTF-8.
	Text Kind = ""
	// Hex is a string of hexadecimal digits.
	Hex Kind = "hex"
	// Number is an 8-byte little-endian signed integer.
	Number Kind = "number"
	// Columns is several texts, packed by [AppendColumn].
	Columns Kind = "columns"
)

// A Field says how to print a key or a value. The zero Field is text.
type Field struct {
	Kind Kind `json:"kind,omitempty"`
	// Decimals is how many of a Number's digits follow the point.
	Decimals int `json:"decimals,omitempty"`
	// Names, if any, make Columns an object and not an array.
	Names []string `json:"names,omitempty"`
}

// Append appends b as JSON.
func (f Field) Append(dst, b []byte) []byte {
	switch {
	case f.Kind == Number && len(b) == 8:
		return AppendDecimal(dst, big.NewInt(int64(binary.LittleEndian.Uint64(b))), f.Decimals)
	case f.Kind == Columns:
		return appendColumns(dst, b, f.Names)
	case f.Kind == Text:
		return appendText(dst, b)
	default:
		return appendHex(dst, b)
	}
}

// AppendDecimal appends n/10^decimals exactly, with no zeros after the last digit.
func AppendDecimal(dst []byte, n *big.Int, decimals int) []byte {
	digits, negative := strings.CutPrefix(n.String(), "-")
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
	if !utf8.Valid(b) {
		return append(appendHex(append(dst, `{"hex":`...), b), '}')
	}
	dst = append(dst, '"')
	for i, c := range b {
		switch {
		case c == '"' || c == '\\':
			dst = append(dst, '\\', c)
		case c == '\n':
			dst = append(dst, `\n`...)
		case c < ' ':
			dst = hex.AppendEncode(append(dst, `\u00`...), b[i:i+1])
		default:
			dst = append(dst, c)
		}
	}
	return append(dst, '"')
}
