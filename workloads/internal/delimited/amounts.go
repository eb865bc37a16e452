package delimited

import (
	"fmt"
	"strings"
	"sync/atomic"
)

// amounts turns a column into integers at one scale, so that sums are exact.
type amounts struct {
	decimals int
	// round says that the user chose the decimals.
	round bool
	// needed is the most decimals that a value had. If it passes decimals, the input is read again.
	needed atomic.Int64
}

// A numberFormat is how one file writes numbers.
type numberFormat struct {
	mark byte
	// sure says that the user, or a value, settled the mark.
	sure bool
	// semicolons says that they separate the fields, which hints that the decimal mark is a comma.
	semicolons bool
}

// readNumber also takes a typeset minus, and spaces or apostrophes between thousands.
func readNumber(text string, mark byte) (number, bool) {
	if n, ok := parseNumber(text, mark); ok {
		return n, true
	}
	grouped := strings.IndexByte(text, otherMark(mark)) >= 0
	return parseNumber(strings.Map(func(r rune) rune {
		if r == '−' {
			return '-'
		}
		if !grouped && strings.ContainsRune(" \u00a0\u202f'’", r) {
			return rune(otherMark(mark))
		}
		return r
	}, strings.TrimSpace(text)), mark)
}

// numberFormatOf takes the mark from the first value that only one mark can read.
func numberFormatOf(chosen string, separator byte, values []string) numberFormat {
	if chosen != "" {
		return numberFormat{mark: chosen[0], sure: true}
	}
	for _, value := range values {
		_, point := readNumber(value, '.')
		if _, comma := readNumber(value, ','); point && !comma {
			return numberFormat{mark: '.', sure: true}
		} else if comma && !point {
			return numberFormat{mark: ',', sure: true}
		}
	}
	return numberFormat{mark: '.', semicolons: separator == ';'}
}

func (t numberFormat) parse(text string) (number, error) {
	n, ok := readNumber(text, t.mark)
	doubtful := !t.sure && (strings.Contains(text, ",") || t.semicolons && strings.Contains(text, "."))
	if ok && !doubtful {
		return n, nil
	}
	switch _, other := readNumber(text, otherMark(t.mark)); {
	case ok && other:
		return n, fmt.Errorf("the value %.40q may have decimals or thousands: set --decimal-mark to . or , to say which", text)
	case ok:
		return n, nil
	case other:
		return n, fmt.Errorf("the value %.40q is not a number if the decimal mark is %q: correct it, or set --decimal-mark", text, t.mark)
	}
	return n, fmt.Errorf("the value %.40q is not a number", text)
}

func (a *amounts) parse(t numberFormat, text string) (int64, error) {
	n, err := t.parse(text)
	if err != nil {
		return 0, err
	}
	for need := int64(n.decimals()); !a.round; {
		if seen := a.needed.Load(); need <= seen || a.needed.CompareAndSwap(seen, need) {
			break
		}
	}
	amount, ok := n.scaled(a.decimals)
	if ok {
		return amount, nil
	}
	if _, ok := n.scaled(0); ok {
		return 0, fmt.Errorf("the value %.40q overflows 64 bits with the column's %d decimals: round to fewer with --decimals", text, a.decimals)
	}
	return 0, fmt.Errorf("the value %.40q overflows 64 bits", text)
}

// exact reports whether every value so far kept all its decimals.
func (a *amounts) exact() bool { return int(a.needed.Load()) <= a.decimals }
