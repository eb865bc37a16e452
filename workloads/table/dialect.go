package table

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode"
)

// Two separators are not a character.
const (
	blanks      = ' ' // any run of spaces and tabs
	noSeparator = 0   // each line is one field
)

// A dialect says how a file's text divides into rows and fields.
type dialect struct {
	separator byte
	// newline is '\n', with or without '\r' before it, or '\r' alone.
	newline byte
	quotes  bool
	// padded says that spaces after a separator are part of it, as in "a, b".
	padded bool
}

func parseSeparator(name string) (byte, error) {
	switch strings.ToLower(name) {
	case "tab", `\t`:
		return '\t', nil
	case "space":
		return blanks, nil
	case "none":
		return noSeparator, nil
	}
	if len(name) != 1 || name[0] >= 0x80 || strings.ContainsAny(name, "\x00\"\r\n") {
		return 0, fmt.Errorf("--separator must be one ASCII character, tab, space or none, not %q", name)
	}
	return name[0], nil
}

func separatorName(separator byte) string {
	switch separator {
	case '\t':
		return "tab"
	case blanks:
		return "space"
	case noSeparator:
		return "none"
	}
	return fmt.Sprintf("%q", rune(separator))
}

// A rowError is a fault at a line of a file, which the caller names.
type rowError struct {
	line  int
	cause error
}

func (e *rowError) Error() string { return fmt.Sprintf("%d: %v", e.line, e.cause) }

var errQuote = errors.New(`a quoted field does not end with a quote before a separator: write a quote inside one as "", or pass --no-quotes`)

// scan returns how many leading bytes are whole rows. If a quoted field does not
// end as it should, bad is where its row starts; otherwise it is -1. A quote that
// does not start a field, as in 5'10", is an ordinary character.
func (d dialect) scan(text []byte) (whole, bad int) {
	bad = -1
	for at := 0; ; {
		open := len(text)
		if d.quotes {
			if i := bytes.IndexByte(text[at:], '"'); i >= 0 {
				open = at + i
			}
		}
		if i := bytes.LastIndexByte(text[at:open], d.newline); i >= 0 {
			whole = at + i + 1
		}
		if open == len(text) {
			return whole, bad
		}
		if at = open + 1; !d.startsField(text[whole:open]) {
			continue
		}
		at = closingQuote(text, at)
		if bad < 0 && (at < 0 || !d.endsField(text[at:])) {
			bad = whole
		}
		if at < 0 {
			return whole, bad
		}
	}
}

// closingQuote returns the index after the first quote that is not doubled, or -1.
func closingQuote(text []byte, at int) int {
	for {
		i := bytes.IndexByte(text[at:], '"')
		if i < 0 {
			return -1
		}
		if at += i + 1; at == len(text) || text[at] != '"' {
			return at
		}
		at++
	}
}

func (d dialect) startsField(before []byte) bool {
	if d.padded {
		before = bytes.TrimRightFunc(before, unicode.IsSpace)
	}
	return len(before) == 0 || before[len(before)-1] == d.separator
}

func (d dialect) endsField(rest []byte) bool {
	return len(rest) == 0 || rest[0] == d.separator || rest[0] == d.newline ||
		rest[0] == '\r' && (len(rest) == 1 || rest[1] == '\n')
}

func (d dialect) cut(text []byte) int {
	whole, _ := d.scan(text)
	return whole
}

func (d dialect) lines(text []byte) int { return bytes.Count(text, []byte{d.newline}) }

// A visitor takes a row, and the line on which it starts. The slice is reused.
type visitor func(line int, fields []string) error

// rows visits each row of text that has anything in it. The text starts at line.
func (d dialect) rows(text []byte, line int, visit visitor) error {
	if d.newline != '\n' {
		text, d.newline = bytes.ReplaceAll(text, []byte{d.newline}, []byte{'\n'}), '\n'
	}
	if !d.quotes || bytes.IndexByte(text, '"') < 0 {
		return d.plainRows(string(text), line, visit)
	}
	_, bad := d.scan(text)
	if bad < 0 {
		return d.quotedRows(text, line, visit)
	}
	if err := d.quotedRows(text[:bad], line, visit); err != nil {
		return err
	}
	return &rowError{line + d.lines(text[:bad]), errQuote}
}

func (d dialect) plainRows(text string, line int, visit visitor) error {
	var fields []string
	for ; text != ""; line++ {
		var row string
		row, text, _ = strings.Cut(text, "\n")
		if fields = d.split(fields[:0], strings.TrimSuffix(row, "\r")); filled(fields) {
			if err := visit(line, fields); err != nil {
				return err
			}
		}
	}
	return nil
}

func (d dialect) split(fields []string, row string) []string {
	if d.separator == noSeparator {
		return append(fields, row)
	}
	from := 0
	for at := range len(row) {
		if c := row[at]; c == d.separator || c == '\t' && d.separator == blanks {
			if at > from || d.separator != blanks {
				fields = append(fields, row[from:at])
			}
			from = at + 1
		}
	}
	if from < len(row) || d.separator != blanks {
		fields = append(fields, row[from:])
	}
	for i := 0; d.padded && i < len(fields); i++ {
		fields[i] = strings.TrimLeftFunc(fields[i], unicode.IsSpace)
	}
	return fields
}

// quotedRows takes text that scan has passed, so lazy quotes hide no fault.
func (d dialect) quotedRows(text []byte, line int, visit visitor) error {
	r := csv.NewReader(bytes.NewReader(text))
	r.Comma, r.FieldsPerRecord, r.LazyQuotes, r.ReuseRecord = rune(d.separator), -1, true, true
	r.TrimLeadingSpace = d.padded
	for {
		fields, err := r.Read()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil && filled(fields) {
			first, _ := r.FieldPos(0)
			err = visit(line+first-1, fields)
		}
		if err != nil {
			return err
		}
	}
}

// filled reports whether any field holds more than spaces.
func filled(fields []string) bool {
	for _, field := range fields {
		if strings.TrimSpace(field) != "" {
			return true
		}
	}
	return false
}
