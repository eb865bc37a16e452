// Package page is the report's document, and its two renderings.
//
// Fill a [Document] with blocks, and ask it for [Document.HTML] or
// [Document.Markdown]. Every string in it is text, never markup.
package page

import (
	"fmt"
	"strings"

	"github.com/shufflebench/shufflebench/harness/internal/render"
	"github.com/shufflebench/shufflebench/harness/internal/report/chart"
)

// A Document is a whole report.
type Document struct {
	Title, Subtitle string
	Sections        []Section
	// Colors puts a swatch before table cells that hold just such a name.
	Colors map[string]string
}

// A Section has a heading, and a short name in the list of contents.
type Section struct {
	Name, Title string
	Blocks      []Block
}

// A Block is one of the types below.
type Block interface {
	html(*htmlWriter)
	markdown(*markdownWriter)
}

type (
	// A Heading divides a section.
	Heading string
	// Text is a paragraph.
	Text string
	// A Note is a paragraph on how to read something.
	Note string
	// A List has a bullet for each item.
	List []string
	// Figures are the few numbers to remember.
	Figures []Figure
	// A Table sorts and filters in HTML. Columns on the right sort as figures.
	Table render.Table
	// Charts flow side by side.
	Charts []chart.Chart
	// A Fold hides its blocks until it is opened.
	Fold struct {
		Badge   render.Cell
		Summary string
		Blocks  []Block
	}
)

// A Figure is a sentence with one value in it.
type Figure struct{ Before, Value, After string }

// slugs makes distinct names that are safe in a URL and on any file system.
type slugs map[string]bool

func (taken slugs) of(text string) string {
	words := strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') })
	stem := strings.Trim(fmt.Sprintf("%.60s", strings.Join(words, "-")), "-")
	if stem == "" {
		stem = "untitled"
	}
	slug := stem
	for n := 2; taken[slug]; n++ {
		slug = fmt.Sprint(stem, "-", n)
	}
	taken[slug] = true
	return slug
}

// cell allows for rows that are shorter than the columns.
func (t Table) cell(row, column int) render.Cell {
	if column < len(t.Rows[row]) {
		return t.Rows[row][column]
	}
	return render.Cell{}
}
