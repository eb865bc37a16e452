package delimited

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// guessRows is how many rows, comments aside, a guess rests on.
const guessRows = 1000

// A preview is the start of a file, as one dialect sees it.
type preview struct {
	dialect
	// firstLine is below the lines that were skipped unread.
	firstLine int
	rows      []row
	// fault is what ended the rows early, if anything.
	fault error
	// width is the number of fields that most rows fit. Of total rows, agree fit it.
	width, agree, total int
}

var errEnough = errors.New("enough rows")

// preview parses the first rows of head, from this line on.
func (d dialect) preview(head []byte, line int) preview {
	r := preview{dialect: d, firstLine: line}
	if d.separator == blanks || d.separator == noSeparator {
		r.quotes = false
	}
	var counted []row
	r.fault = r.dialect.rows(head[d.offset(head, line):], line, func(row row) error {
		if row.fields == nil || row.empty() {
			return nil
		}
		row.fields = slices.Clone(row.fields)
		if r.rows = append(r.rows, row); !d.looksLikeComment(row) {
			counted = append(counted, row)
		}
		if len(counted) == guessRows {
			return errEnough
		}
		return nil
	})
	if !d.padded && d.separator != '\t' && looksPadded(counted) {
		d.padded = true
		return d.preview(head, line)
	}
	if errors.Is(r.fault, errEnough) {
		r.fault = nil
	}
	if len(counted) == 0 {
		counted = r.rows
	}
	r.total = len(counted)
	r.width, r.agree = commonWidth(counted)
	return r
}

// commonWidth prefers the wider on a tie, since a title is narrower than its table.
func commonWidth(rows []row) (width, agree int) {
	var widths []int
	for _, r := range rows {
		widths = append(widths, len(r.fields))
	}
	slices.Sort(widths)
	for _, w := range slices.Compact(widths) {
		n := 0
		for _, r := range rows {
			if r.fits(w) {
				n++
			}
		}
		if n >= agree {
			width, agree = w, n
		}
	}
	return width, agree
}

// looksPadded reports whether nearly every separator has a space after it. It allows
// exceptions because a space before a quote hides it, so separators inside the quotes count too.
func looksPadded(rows []row) bool {
	spaced, all := 0, 0
	for _, row := range rows {
		for _, field := range row.fields[1:] {
			if field != "" {
				if all++; field[0] == ' ' {
					spaced++
				}
			}
		}
	}
	return spaced*10 > all*9
}

// guessSeparator reads the start of a file with the separator that fits it best.
func (in *input) guessSeparator(head []byte) (preview, error) {
	d, names := in.dialect, in.names()
	if bytes.Count(head, []byte{'\r'}) > 2*bytes.Count(head, []byte{'\n'}) {
		d.newline = '\r'
	}
	separator, line := in.spec.Separator, 1+in.spec.SkipLines
	if hint := strings.Trim(string(head[:d.offset(head, 2)]), "\"\r\n"); len(hint) == 5 && strings.EqualFold(hint[:4], "sep=") { // Excel's
		line = max(line, 2)
		if separator == "" {
			separator = hint[4:]
		}
	}
	with := func(separator byte) preview {
		d := d
		d.separator = separator
		r := d.preview(head, line)
		if in.mayEscape(r.fault) {
			d.backslash = true
			return d.preview(head, line)
		}
		return r
	}
	if separator != "" {
		c, err := parseSeparator(separator)
		if err != nil {
			return preview{}, err
		}
		return with(c), nil
	}

	var best []preview
	single := with(',')
	for _, r := range []preview{with('\t'), single, with(';'), with('|')} {
		switch {
		case r.width < 2 && r.fault != nil && single.fault == nil:
			single = r // An open quote may be what hides the columns, so report it.
		case r.width < 2:
		case len(best) == 0 || r.score(names) > best[0].score(names):
			best = []preview{r}
		case r.score(names) == best[0].score(names):
			best = append(best, r)
		}
	}
	switch {
	case len(best) > 1 && best[0].separator != '\t': // Text seldom holds a tab.
		return preview{}, &rowError{best[0].rows[0].line, fmt.Errorf("both %s and %s divide the rows evenly: choose one with --separator",
			separatorName(best[0].separator), separatorName(best[1].separator))}
	case len(best) > 0:
		return best[0], nil
	}
	return in.spacedOrSingle(with(blanks), single)
}

// score ranks previews: first by having the names asked for, then by even rows.
func (r preview) score(names []string) int {
	if r.namedRow(names) >= 0 {
		return r.agree + guessRows
	}
	return r.agree
}

// spacedOrSingle tells columns divided by spaces from one column of text. The
// flags settle it if they can; otherwise only even rows with numbers are divided.
func (in *input) spacedOrSingle(spaced, single preview) (preview, error) {
	if spaced.width < 2 || single.fault != nil || single.namedRow(in.names()) >= 0 {
		return single, nil //nolint:nilerr // the fault is reported with its row
	}
	if slices.ContainsFunc(slices.Concat(in.keys, in.values), func(column string) bool { return column != "1" }) {
		return spaced, nil
	}
	first := spaced.rows[0]
	if first.text[0] == '"' || in.spec.Header && len(first.fields) == 1 && !spaced.looksLikeComment(first) {
		return single, nil
	}
	switch even, numbers := spaced.agree == spaced.total, len(spaced.numericColumns(min(1, len(spaced.rows)-1))) > 0; {
	case even && numbers:
		return spaced, nil
	case even || numbers:
		return preview{}, &rowError{first.line, errors.New("the lines may be one column, or several divided by spaces: pass --separator none or --separator space")}
	}
	return single, nil
}
