package suite

import (
	"errors"
	"strconv"
	"strings"
	"unicode"
)

// proportions are one value, since a comma would make a sweep.
var proportions = kind[[]int64]{"A:B:C", func(text string) ([]int64, error) {
	var parts []int64
	for field := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ':' || unicode.IsSpace(r) }) {
		n, err := strconv.ParseUint(field, 10, 63)
		if err != nil {
			return nil, errors.New("give whole numbers with colons or spaces between them, such as 8:1:1:1")
		}
		parts = append(parts, int64(n))
	}
	return parts, nil
}, func(parts []int64) string {
	var text []byte
	for _, n := range parts {
		text = append(strconv.AppendInt(text, n, 10), ':')
	}
	return strings.TrimSuffix(string(text), ":")
}}
