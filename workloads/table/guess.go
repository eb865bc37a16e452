package table

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/shufflebench/shufflebench/workloads/source"
)

// guessRows is how many rows, comments aside, a guess rests on.
const guessRows = 1000

type row struct {
	line   int
	fields []string
}

// A reading is the start of a file, as one dialect sees it.
type reading struct {
	dialect
	rows []row
	// fault is what ended the rows early, if anything.
	fault error
	// width is the commonest number of fields; agree of the total rows have it.
	width, agree, total int
}

var errEnough = errors.New("enough rows")

func (d dialect) read(head []byte, line int) reading {
	r := reading{dialect: d}
	if d.separator == blanks || d.separator == noSeparator {
		r.quotes = false
	}
	widths := map[int]int{}
	r.fault = r.dialect.rows(head, line, func(line int, fields []string) error {
		r.rows = append(r.rows, row{line, slices.Clone(fields)})
		if marked(fields) {
			return nil
		}
		// On a tie the wider wins: a title is narrower than its table.
		if widths[len(fields)]++; widths[len(fields)] > r.agree || widths[len(fields)] == r.agree && len(fields) > r.width {
			r.width, r.agree = len(fields), widths[len(fields)]
		}
		if r.total++; r.total == guessRows {
			return errEnough
		}
		return nil
	})
	if !d.padded && d.separator != '\t' && r.looksPadded() {
		d.padded = true
		return d.read(head, line)
	}
	if errors.Is(r.fault, errEnough) {
		r.fault = nil
	}
	if r.total == 0 && len(r.rows) > 0 {
		r.width, r.agree = len(r.rows[len(r.rows)-1].fields), 1
	}
	return r
}

// looksPadded reports whether nearly every separator has a space after it. Those
// that do not may be inside quotes, which a space before them hides.
func (r reading) looksPadded() bool {
	spaced, all := 0, 0
	for _, row := range r.rows {
		for _, field := range row.fields[1:] {
			if field != "" && !marked(row.fields) {
				if all++; field[0] == ' ' {
					spaced++
				}
			}
		}
	}
	return spaced*10 > all*9
}

// marked reports whether a row starts as a comment does.
func marked(fields []string) bool {
	return fields[0] != "" && (fields[0][0] == '#' || fields[0][0] == '%')
}

// guess reads the start of a file with the separator that fits it best.
func guess(head []byte, spec source.Spec, names []string) (reading, error) {
	d := dialect{newline: '\n', quotes: !spec.NoQuotes}
	if bytes.IndexByte(head, '\r') >= 0 && bytes.Count(head, []byte{'\r'}) > 2*bytes.Count(head, []byte{'\n'}) {
		d.newline = '\r'
	}
	separator, line := spec.Separator, 1
	first, rest, _ := bytes.Cut(head, []byte{d.newline})
	if hint := strings.Trim(string(first), "\"\r"); len(hint) == 5 && strings.EqualFold(hint[:4], "sep=") { // Excel's
		head, line = rest, 2
		if separator == "" {
			separator = hint[4:]
		}
	}
	with := func(separator byte) reading {
		d.separator = separator
		return d.read(head, line)
	}
	if separator != "" {
		c, err := parseSeparator(separator)
		if err != nil {
			return reading{}, err
		}
		return with(c), nil
	}

	var best []reading
	for _, c := range []byte("\t,;|") {
		switch r := with(c); {
		case r.width < 2:
		case len(best) == 0 || r.score(names) > best[0].score(names):
			best = []reading{r}
		case r.score(names) == best[0].score(names):
			best = append(best, r)
		}
	}
	if len(best) > 1 && best[0].separator != '\t' { // Text seldom holds a tab.
		return reading{}, fmt.Errorf("both %s and %s divide its rows evenly: choose one with --separator",
			separatorName(best[0].separator), separatorName(best[1].separator))
	}
	spaced := with(blanks)
	if len(best) > 0 {
		if best[0].separator == '\t' && best[0].agree < spaced.agree && best[0].width == spaced.width {
			return spaced, nil // An edge list that mixes tabs and spaces.
		}
		return best[0], nil
	}
	single := with(',')
	if spaced.width > 1 && !bytes.HasPrefix(head, []byte{'"'}) && single.headerRow(names) < 0 {
		return spaced, nil
	}
	return single, nil
}

// score ranks readings: first by having the names asked for, then by even rows.
func (r reading) score(names []string) int {
	if r.headerRow(names) >= 0 {
		return r.agree + guessRows
	}
	return r.agree
}
