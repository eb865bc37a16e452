package delimited

import (
	"fmt"
	"strings"

	"github.com/shufflebench/shufflebench/internal/abridge"
)

// A lineKind is a kind of line that the notes count.
type lineKind int

const (
	commentLine lineKind = iota
	emptyRow
	commentLikeRow
	longRow
	emptyCell
	lineKinds
)

var lineKindNames = [lineKinds]string{
	commentLine:    "comment or title lines skipped",
	emptyRow:       "rows of only separators skipped",
	commentLikeRow: "rows that start with # or % (--comment skips them)",
	longRow:        "rows with empty fields past the last column",
	emptyCell:      "empty cells summed as 0",
}

// notes gives a line to each set of files that were read alike.
func notes(parsers []*parser) []string {
	type group struct {
		paths  []string
		counts [lineKinds]int64
	}
	var order []string
	groups := map[string]*group{}
	for _, p := range parsers {
		decisions := p.decisions()
		if groups[decisions] == nil {
			order, groups[decisions] = append(order, decisions), new(group)
		}
		g := groups[decisions]
		g.paths = append(g.paths, p.file.Path)
		for kind := range lineKinds {
			g.counts[kind] += p.counts[kind].Load()
		}
	}
	var lines []string
	for _, decisions := range order {
		line := abridge.List(groups[decisions].paths, 2) + ": " + decisions
		for kind, n := range groups[decisions].counts {
			if n > 0 {
				line += fmt.Sprintf(", %s: %d", lineKindNames[kind], n)
			}
		}
		lines = append(lines, line)
	}
	return lines
}

func (p *parser) decisions() string {
	if p.width == 0 {
		return "no rows"
	}
	separator, quotes := separatorName(p.separator), `" escaped as ""`
	if p.padded {
		separator += " and spaces"
	}
	if !p.quotes {
		quotes = "none"
	} else if p.backslash {
		quotes = `" escaped as \"`
	}
	header := fmt.Sprint("line ", p.headerLine)
	switch {
	case p.names == nil && p.in.spec.NoHeader:
		header = "none"
	case p.names == nil:
		header = fmt.Sprintf("none (--header if line %d is one)", p.firstLine)
	case !p.in.hasHeader():
		header += " (--header=false if it is a row)"
	}
	parts := []string{fmt.Sprint("columns: ", p.width), "separator: " + separator, "quotes: " + quotes, "header: " + header}
	if p.in.kind == Amounts {
		parts = append(parts, fmt.Sprintf("decimal mark: %q", p.numberFormat.mark))
	}
	return strings.Join(parts, ", ")
}
