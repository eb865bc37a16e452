package table

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// A format is all that is known of one file before it is read.
type format struct {
	dialect
	width int
	// names is nil without a header.
	names []string
	// firstLine is where the data may start, below comments, title and header.
	firstLine int
	// above counts the rows skipped there, the header aside.
	above int
}

// comment reports whether a row is one. A row that fits the table is data even
// if it starts with the mark, as #fff or a hashtag does, except in an edge list.
func (f *format) comment(fields []string) bool {
	return marked(fields) && (f.separator == blanks || len(fields) != f.width || f.separator == '\t' && spacedMark(fields))
}

func spacedMark(fields []string) bool {
	return marked(fields) && strings.HasPrefix(strings.TrimLeft(fields[0], "#%"), " ")
}

// names returns a row as a header. An edge list writes its own as a comment.
func (r reading) names(at int) []string {
	fields := r.rows[at].fields
	if r.separator == blanks && len(fields) == r.width+1 && strings.Trim(fields[0], "#%") == "" {
		fields = fields[1:]
	}
	names := make([]string, len(fields))
	for i, field := range fields {
		names[i] = strings.TrimSpace(field)
	}
	return names
}

// headerRow is the first row that has all these names, or -1.
func (r reading) headerRow(want []string) int {
	// A title and comments are short; a name further down is data.
	const maxTitle = 20
	titles := 0
	for at := 0; at < len(r.rows) && len(want) > 0 && titles <= maxTitle; at++ {
		names := r.names(at)
		title := r.width > 1 && !filled(names[1:]) || marked(names) && len(names) != r.width
		if !title && !slices.ContainsFunc(want, func(name string) bool { return len(matches(names, name)) == 0 }) {
			return at
		}
		if !marked(r.rows[at].fields) {
			titles++
		}
	}
	return -1
}

// format finds where the header and the data start.
func (r reading) format(header bool, want []string) (format, error) {
	f := format{dialect: r.dialect, width: r.width}
	if len(r.rows) == 0 {
		return f, r.fault
	}
	if !header {
		f.above = r.titleRows()
		r.rows = r.rows[f.above:]
	}
	first := slices.IndexFunc(r.rows, func(row row) bool { return !f.comment(row.fields) && !spacedMark(row.fields) })
	if first < 0 {
		first = len(r.rows)
	}
	if !header {
		// In an edge list, even "#from<tab>to" is a comment.
		plain := slices.IndexFunc(r.rows, func(row row) bool { return !marked(row.fields) })
		if plain >= 0 && r.separator == '\t' && numeric(r.rows[plain].fields) {
			first = plain
		}
		f.above, f.firstLine = f.above+first, r.rows[0].line
		if first > 0 {
			f.firstLine = r.rows[first-1].line + 1
		}
		return f, nil
	}
	at := r.headerRow(want)
	if at < 0 {
		if at = r.likelyHeader(first); at == len(r.rows) {
			return f, cmp.Or(r.fault, errors.New("no row looks like a header"))
		}
	}
	f.names = r.names(at)
	f.width, f.firstLine, f.above = len(f.names), r.rows[at].line+1, at
	return f, nil
}

// titleRows counts the rows above a table that has no header. They have only a
// first cell, and an empty line sets them apart from rows that have none between.
func (r reading) titleRows() int {
	n := slices.IndexFunc(r.rows, func(row row) bool { return filled(row.fields[1:]) })
	for n > 0 && marked(r.rows[n-1].fields) {
		n--
	}
	if n < 1 || n+1 >= len(r.rows) || r.width < 2 || !r.gapAfter(n-1) || r.gapAfter(n) {
		return 0
	}
	return n
}

func (r reading) gapAfter(at int) bool { return r.rows[at+1].line > r.rows[at].line+1 }

// likelyHeader passes titles: rows with only a first cell, or set apart from the
// table by an empty line.
func (r reading) likelyHeader(at int) int {
	if at > 0 && at < len(r.rows) && numeric(r.rows[at].fields) && len(r.names(at-1)) == r.width {
		return at - 1
	}
	for ; at+1 < len(r.rows); at++ {
		fields := r.rows[at].fields
		lone := r.width > 1 && !filled(fields[1:])
		apart := len(fields) != r.width && r.gapAfter(at)
		if !lone && !apart {
			break
		}
	}
	return at
}

func numeric(fields []string) bool {
	return !slices.ContainsFunc(fields, func(field string) bool {
		_, ok := parseNumber(field, '.')
		return !ok
	})
}

// matches lists the columns of this name: as typed, or else in any letter case.
func matches(names []string, name string) (columns []int) {
	loosely := func(a, b string) bool {
		return strings.EqualFold(a, b) || strings.EqualFold(strings.TrimLeft(a, "#% "), b)
	}
	for _, equal := range []func(a, b string) bool{func(a, b string) bool { return a == b }, loosely} {
		for i := range names {
			if equal(names[i], name) {
				columns = append(columns, i)
			}
		}
		if len(columns) > 0 {
			break
		}
	}
	return columns
}

// columns resolves names and numbers from 1 to indexes.
func (f *format) columns(flag string, list []string) ([]int, error) {
	var columns []int
	for _, name := range list {
		n, err := strconv.Atoi(name)
		switch found := matches(f.names, name); {
		case err == nil && n >= 1 && n <= f.width:
			columns = append(columns, n-1)
		case len(found) == 1:
			columns = append(columns, found[0])
		case len(found) > 1:
			return nil, fmt.Errorf("columns %d and %d are both named %q: give %s a number", found[0]+1, found[1]+1, name, flag)
		case err == nil:
			return nil, fmt.Errorf("%s %d is no column: with separator %s they are 1 to %d", flag, n, separatorName(f.separator), f.width)
		default:
			return nil, fmt.Errorf("%s %q is no column: they are %s", flag, name, quoteAll(f.names))
		}
	}
	return columns, nil
}

func quoteAll(names []string) string {
	const most = 60
	var quoted []string
	for _, name := range names[:min(len(names), most)] {
		quoted = append(quoted, fmt.Sprintf("%.60q", name))
	}
	if len(names) > most {
		quoted = append(quoted, fmt.Sprintf("and %d more", len(names)-most))
	}
	return strings.Join(quoted, ", ")
}
