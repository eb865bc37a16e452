package delimited

import (
	"math"
	"strconv"
	"strings"
)

// A number is a decimal as it was written, so that nothing is lost to binary.
type number struct {
	negative bool
	// whole may hold the marks between thousands.
	whole, fraction string
	exponent        int
}

// otherMark is what divides thousands where mark starts the decimals.
func otherMark(mark byte) byte { return '.' + ',' - mark }

// parseNumber reads forms such as -12, 1,234.5, .5 and 1e-3. If mark is ',', the
// point and the comma change places.
func parseNumber(text string, mark byte) (n number, ok bool) {
	text = strings.TrimSpace(text)
	if text != "" && (text[0] == '-' || text[0] == '+') {
		n.negative, text = text[0] == '-', text[1:]
	}
	unsigned := text
	lead, text := cutDigits(text)
	for len(lead) >= 1 && len(lead) <= 3 && lead[0] != '0' && text != "" && text[0] == otherMark(mark) {
		var group string
		if group, text = cutDigits(text[1:]); len(group) != 3 {
			return n, false
		}
	}
	n.whole = unsigned[:len(unsigned)-len(text)]
	if text != "" && text[0] == mark {
		n.fraction, text = cutDigits(text[1:])
	}
	if n.whole == "" && n.fraction == "" {
		return n, false
	}
	n.fraction = strings.TrimRight(n.fraction, "0")
	if text != "" && (text[0] == 'e' || text[0] == 'E') {
		exponent, err := strconv.ParseInt(text[1:], 10, 10)
		n.exponent = int(exponent)
		return n, err == nil
	}
	return n, text == ""
}

func cutDigits(text string) (digits, rest string) {
	at := 0
	for at < len(text) && text[at]-'0' < 10 {
		at++
	}
	return text[:at], text[at:]
}

// decimals is enough digits after the point to hold the number exactly.
func (n number) decimals() int { return max(len(n.fraction)-n.exponent, 0) }

// scaled returns the number times 10^decimals, with a half rounded away from
// zero, and whether that fits.
func (n number) scaled(decimals int) (int64, bool) {
	const limit = 1 << 63
	// keep is how many digits come before the new point.
	keep := len(n.whole) - strings.Count(n.whole, ",") - strings.Count(n.whole, ".") + n.exponent + decimals
	var size uint64
	for _, digits := range [...]string{n.whole, n.fraction} {
		for i := 0; i < len(digits) && keep >= 0; i++ {
			switch digit := uint64(digits[i] - '0'); {
			case digit > 9:
				continue
			case keep == 0:
				size += digit / 5
			case size > limit/10:
				return 0, false
			default:
				size = 10*size + digit
			}
			keep--
		}
	}
	for ; keep > 0 && size > 0; keep-- {
		if size > limit/10 {
			return 0, false
		}
		size *= 10
	}
	if n.negative {
		return int64(-size), size <= limit
	}
	return int64(size), size <= math.MaxInt64
}
