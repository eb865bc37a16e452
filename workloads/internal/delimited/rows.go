package delimited

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// A row is a line that is not blank, or several where a quoted field spans them.
type row struct {
	line, lastLine int
	text           string
	// fields is nil on a line that --comment matches.
	fields []string
}

// empty reports whether the row is only separators, as a spreadsheet saves an empty one.
func (r row) empty() bool {
	return !slices.ContainsFunc(r.fields, filled) && !strings.Contains(r.text, `"`)
}

// fits reports whether the row has this many fields, less any empty ones at its end.
func (r row) fits(width int) bool {
	return len(r.fields) >= width && !slices.ContainsFunc(r.fields[width:], filled)
}

func filled(field string) bool { return strings.TrimSpace(field) != "" }

// A rowError is a fault at a line of a file, which the caller names.
type rowError struct {
	line  int
	cause error
}

func (e *rowError) Error() string { return fmt.Sprintf("%d: %v", e.line, e.cause) }
func (e *rowError) Unwrap() error { return e.cause }

var (
	errQuote     = errors.New(`a quoted field does not end with a quote before a separator: write a quote inside one as "", or pass --no-quotes`)
	errBackslash = errors.New(`a quoted field holds \" and does not end before a separator: pass --escape backslash`)
)

// rows visits each row of data, which starts at line. The row's fields are reused.
func (d dialect) rows(data []byte, line int, visit func(row) error) (err error) {
	text := strings.ReplaceAll(string(data), string(rune(d.newline)), "\n")
	var fields []string
	for text != "" {
		r := row{line: line, lastLine: line}
		r.text, _, _ = strings.Cut(text, "\n")
		switch {
		case d.comment != 0 && text[0] == d.comment:
		case d.quotes && strings.Contains(r.text, `"`):
			if fields, r.text, err = d.splitQuoted(fields[:0], text); err != nil {
				return &rowError{line, err}
			}
			r.fields, r.lastLine = fields, line+strings.Count(r.text, "\n")
		default:
			fields = d.split(fields[:0], r.text)
			r.fields = fields
		}
		if filled(r.text) {
			if err := visit(r); err != nil {
				return err
			}
		}
		text, line = text[min(len(r.text)+1, len(text)):], r.lastLine+1
	}
	return nil
}

// split divides a line in which quotes are ordinary characters.
func (d dialect) split(fields []string, line string) []string {
	line = strings.TrimSuffix(line, "\r")
	if d.separator == noSeparator {
		return append(fields, line)
	}
	from := 0
	for at := range len(line) {
		if c := line[at]; c == d.separator || c == '\t' && d.separator == blanks {
			if at > from || d.separator != blanks {
				fields = append(fields, line[from:at])
			}
			from = at + 1
		}
	}
	if from < len(line) || d.separator != blanks {
		fields = append(fields, line[from:])
	}
	for i := 0; d.padded && i < len(fields); i++ {
		fields[i] = strings.TrimLeft(fields[i], padding)
	}
	return fields
}

// splitQuoted divides the first row of text, and returns that row's own text.
// encoding/csv cannot read quotes that are escaped with a backslash.
func (d dialect) splitQuoted(fields []string, text string) ([]string, string, error) {
	for rest := text; ; rest = rest[1:] {
		if d.padded {
			rest = strings.TrimLeft(rest, padding)
		}
		quoted, end := strings.HasPrefix(rest, `"`), 0
		if quoted {
			if end = closingQuote(rest, 1, d.backslash); end < 0 {
				return nil, "", d.quoteError(rest)
			}
		}
		next := end
		for next < len(rest) && rest[next] != d.separator && rest[next] != '\n' {
			next++
		}
		field, last := rest[:next], next == len(rest) || rest[next] == '\n'
		if last {
			field = strings.TrimSuffix(field, "\r")
		}
		if quoted {
			if len(field) > end {
				return nil, "", d.quoteError(field)
			}
			field = d.unescape(field[1 : end-1])
		}
		if fields, rest = append(fields, field), rest[next:]; last {
			return fields, text[:len(text)-len(rest)], nil
		}
	}
}

func (d dialect) quoteError(field string) error {
	if !d.backslash && strings.Contains(field, `\"`) {
		return errBackslash
	}
	return errQuote
}

var backslashEscapes = strings.NewReplacer(`\\`, `\`, `\"`, `"`, `""`, `"`)

func (d dialect) unescape(field string) string {
	if field = strings.ReplaceAll(field, "\r\n", "\n"); d.backslash {
		return backslashEscapes.Replace(field)
	}
	return strings.ReplaceAll(field, `""`, `"`)
}

// closingQuote returns the index after the first quote that is not escaped, or -1.
func closingQuote[T string | []byte](text T, at int, backslash bool) int {
	for ; at < len(text); at++ {
		switch c := text[at]; {
		case c == '"' && (at+1 == len(text) || text[at+1] != '"'):
			return at + 1
		case c == '"', c == '\\' && backslash:
			at++
		}
	}
	return -1
}

// cut returns how many leading bytes are whole rows. A quote that does not start
// a field, as in 5'10", is an ordinary character.
func (d dialect) cut(text []byte) (whole int) {
	for at := 0; at >= 0; {
		open := len(text)
		if i := bytes.IndexByte(text[at:], '"'); i >= 0 && d.quotes {
			open = at + i
		}
		if i := bytes.LastIndexByte(text[at:open], d.newline); i >= 0 {
			whole = at + i + 1
		}
		if open == len(text) {
			break
		}
		if at = open + 1; d.startsField(text[whole:open]) {
			at = closingQuote(text, at, d.backslash)
		}
	}
	return whole
}

func (d dialect) startsField(before []byte) bool {
	if d.comment != 0 && len(before) > 0 && before[0] == d.comment {
		return false
	}
	if d.padded {
		before = bytes.TrimRight(before, padding)
	}
	return len(before) == 0 || before[len(before)-1] == d.separator
}

func (d dialect) lines(text []byte) int { return bytes.Count(text, []byte{d.newline}) }

// offset returns where a line of text starts, or else the end of the text.
func (d dialect) offset(text []byte, line int) int {
	rest := text
	for ; line > 1 && len(rest) > 0; line-- {
		_, rest, _ = bytes.Cut(rest, []byte{d.newline})
	}
	return len(text) - len(rest)
}
