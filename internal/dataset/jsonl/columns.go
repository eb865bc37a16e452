package jsonl

import "bytes"

// Columns are joined by byte 0. Within one, bytes 0 and 1 become 1 1 and 1 2.
// So different columns never pack alike, and packed ones sort column by column.
const (
	divider = 0
	escape  = 1
)

// AppendColumn packs the i-th of several texts, counting from 0.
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

func unescape(packed []byte) []byte {
	if bytes.IndexByte(packed, escape) < 0 {
		return packed
	}
	var text []byte
	for at := 0; at < len(packed); at++ {
		c := packed[at]
		if c == escape && at+1 < len(packed) {
			at++
			c = packed[at] - 1
		}
		text = append(text, c)
	}
	return text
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
			dst = append(appendText(dst, []byte(names[i])), ':')
		}
		dst = appendText(dst, unescape(column))
		i++
	}
	return append(dst, brackets[1])
}
