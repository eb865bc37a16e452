package delimited

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/shufflebench/shufflebench/workloads/internal/textfile"
)

// A format is all that is known of one file before it is read.
type format struct {
	dialect
	width int
	// names is nil, and headerLine 0, without a header.
	names      []string
	headerLine int
	// firstLine is where the data may start, below comments, title and header.
	firstLine int
	// above counts the rows skipped there, the header aside.
	above int
	// numbers lists the columns that hold only numbers in the first rows.
	numbers []int
	// commentLikeRows says that some of those rows start as a comment does.
	commentLikeRows bool
}

var (
	errHeaderOrRow  = errors.New("this may be a header or a row: pass --header or --header=false, or --comment CHAR if it is a comment")
	errCommentOrRow = errors.New("this may be a comment or part of the table: pass --comment with its first character, or --comment none")
)

// format describes the file, given its header's place among the rows, or -1.
func (r preview) format(header int) format {
	f := format{dialect: r.dialect, width: r.width, firstLine: r.firstLine, above: r.firstLine - 1}
	data := header + 1
	if header >= 0 {
		f.names, f.headerLine, f.above = r.names(header), r.rows[header].line, f.above+header
		f.width = len(f.names)
	}
	f.numbers = r.numericColumns(data)
	for ; header < 0 && data < len(r.rows) && r.looksLikeComment(r.rows[data]); data++ {
		if row := r.rows[data]; row.fits(f.width) && (!r.title(row) || !textIn(row.fields, f.numbers)) {
			break
		}
		f.above++
	}
	if data > 0 {
		f.firstLine = r.rows[data-1].lastLine + 1
	}
	f.commentLikeRows = slices.ContainsFunc(r.rows[data:], func(row row) bool { return r.looksLikeComment(row) && row.fits(f.width) })
	return f
}

// title reports whether a row may stand above a header: it does not fit the table,
// or it has no number, and either only a first cell or a comment's mark.
func (r preview) title(row row) bool {
	return !row.fits(r.width) || (r.firstCellOnly(row) || r.looksLikeComment(row)) && !row.hasNumber()
}

func (r preview) firstCellOnly(row row) bool { return r.width > 1 && row.fits(1) }

// top is the first row that is no title, or else the first.
func (r preview) top() int {
	return max(slices.IndexFunc(r.rows, func(row row) bool { return !r.title(row) }), 0)
}

// names returns a row as a header. An edge list writes its own as a comment.
func (r preview) names(at int) []string {
	fields := r.rows[at].fields
	if r.separator == blanks && len(fields) == r.width+1 && strings.Trim(fields[0], commentMarks) == "" {
		fields = fields[1:]
	} else if r.rows[at].fits(r.width) {
		fields = fields[:r.width]
	}
	names := make([]string, len(fields))
	for i, field := range fields {
		names[i] = strings.TrimSpace(field)
	}
	return names
}

// namedRow is the first row that has all these names and is as wide as the table, or -1.
func (r preview) namedRow(want []string) int {
	for at := 0; at < len(r.rows) && len(want) > 0; at++ {
		names := r.names(at)
		if len(names) == r.width && !r.firstCellOnly(r.rows[at]) && !slices.ContainsFunc(want, func(name string) bool { return len(matches(names, name)) == 0 }) {
			return at
		}
	}
	return -1
}

// A firstFile is the earliest file of an input that has enough rows to show whether it has a header.
type firstFile struct {
	path string
	// top is the first row below any title, and header says that it holds names.
	top    []string
	header bool
}

// findHeader returns the header's place among a file's rows, or -1. Unless the
// flags say, it must be the same as the firstFile's.
func (in *input) findHeader(r preview, file textfile.File) (int, error) {
	if len(r.rows) == 0 {
		return -1, r.fault
	}
	at, top := -1, r.top()
	var err error
	same := slices.Equal(r.names(top), in.firstFile.top)
	switch {
	case in.hasHeader():
		at, err = r.declaredHeader(in.names())
	case in.spec.NoHeader:
	case same && in.firstFile.header:
		at = top
	default:
		at, err = r.inferHeader()
		repeats := same && !slices.ContainsFunc(in.firstFile.top, numeric)
		if in.firstFile.path != "" && in.firstFile.path != file.Path && (at >= 0 || repeats) {
			err = &rowError{r.rows[top].line, errHeaderOrRow}
		}
	}
	if in.firstFile.path == "" && top+1 < len(r.rows) {
		in.firstFile = firstFile{file.Path, r.names(top), at >= 0}
	}
	return at, err
}

// declaredHeader finds the header that the user says is there.
func (r preview) declaredHeader(want []string) (int, error) {
	if at := r.namedRow(want); at >= 0 {
		if i := slices.IndexFunc(r.rows[:at], func(row row) bool { return !r.title(row) && !r.looksLikeComment(row) }); i >= 0 {
			return 0, &rowError{r.rows[i].line, fmt.Errorf("the columns are %s, unless the header is line %d: if so, pass --skip-lines %d",
				quoteAll(r.names(i)), r.rows[at].line, r.rows[at].line-1)}
		}
		return at, nil
	}
	top := r.top()
	for at := top; at >= max(top-1, 0); at-- {
		if names := r.names(at); len(names) == r.width && textIn(names, r.numericColumns(at+1)) {
			return at, nil
		}
	}
	// With no numbers to go by, only a comment or an empty line sets a title apart.
	at := 0
	for i, row := range r.rows[:top] {
		if r.looksLikeComment(row) && !row.fits(r.width) || r.rows[i+1].line > row.lastLine+1 && !r.rows[top].hasNumber() {
			at = i + 1
		}
	}
	if r.looksLikeNote(r.rows[at]) {
		return 0, &rowError{r.rows[at].line, errCommentOrRow}
	}
	return at, nil
}

// inferHeader finds a header that cannot be a row, or returns -1. It has a word
// above a column of numbers, no number, and no value that its column has again.
// A first row that is less plainly unlike the rest is an error.
func (r preview) inferHeader() (int, error) {
	at := r.top()
	first, below := r.rows[at], r.rows[at+1:]
	if !first.fits(r.width) {
		return -1, nil
	}
	names, numbers := r.names(at), r.numericColumns(at+1)
	recurs, withNumber := 0, 0
	for _, row := range below {
		if row.hasNumber() {
			withNumber++
		}
		if row.fits(r.width) && row.text != first.text && sharesValue(names, row.fields) {
			recurs++
		}
	}
	onlyWords := !first.hasNumber() && !slices.ContainsFunc(names, missing)
	word := slices.ContainsFunc(numbers, func(c int) bool { return !missing(names[c]) && !strings.ContainsFunc(names[c], unicode.IsDigit) })
	switch {
	case word && recurs == 0 && !first.hasNumber():
		return at, nil
	case recurs <= 1 && (textIn(names, numbers) || onlyWords && 2*withNumber > len(below)):
		return 0, &rowError{first.line, errHeaderOrRow}
	}
	return -1, nil
}

func sharesValue(names, fields []string) bool {
	for c, name := range names {
		if name != "" && name == fields[c] {
			return true
		}
	}
	return false
}

// numericColumns lists the columns that hold only numbers, from a row on. It
// passes over what may be a comment, and a header that is repeated.
func (r preview) numericColumns(from int) (columns []int) {
	rows := slices.DeleteFunc(slices.Clone(r.rows[from:]), func(row row) bool {
		return r.title(row) || from > 0 && row.text == r.rows[from-1].text && !row.hasNumber()
	})
	for c := range r.width {
		found := false
		for _, row := range rows {
			if missing(row.fields[c]) || c == 0 && r.looksLikeComment(row) {
				continue
			}
			if found = numeric(row.fields[c]); !found {
				break
			}
		}
		if found {
			columns = append(columns, c)
		}
	}
	return columns
}

// textIn reports whether any of these columns holds a value that is no number.
func textIn(fields []string, columns []int) bool {
	return slices.ContainsFunc(columns, func(c int) bool { return c < len(fields) && !missing(fields[c]) && !numeric(fields[c]) })
}

func (r row) hasNumber() bool { return slices.ContainsFunc(r.fields, numeric) }

// numeric reports whether a field is a number, or like a date or a price: digits and no letter.
func numeric(field string) bool {
	if _, ok := parseNumber(field, '.'); ok {
		return true
	}
	return strings.ContainsFunc(field, unicode.IsDigit) && !strings.ContainsFunc(field, unicode.IsLetter) && field[0] != '#'
}

// missing reports whether a field is empty or stands for no value, and so says
// nothing of its column's type.
func missing(field string) bool {
	field = strings.TrimSpace(field)
	return slices.ContainsFunc([]string{"", "-", "?", `\N`, "NA", "N/A", "#N/A", "NaN", "null", "None"},
		func(marker string) bool { return strings.EqualFold(field, marker) })
}
