// Package render lays out a document as terminal text, as Markdown or as HTML.
//
// A document is a sequence of blocks, such as a [Paragraph] or a [Table]. A command
// gives its blocks to a [Printer], which writes each at once in the [Format] that the user
// chose. A report gathers them into the sections of a [Document], with charts, and then
// calls [Document.Markdown] and [Document.HTML]. [Duration], [Bytes], [Count], [Percent]
// and [Ratio] write the figures.
//
// Every string in a block is text, never markup. Each back end escapes it and strips it
// of control characters, so a name from a user's file can be passed as it is.
package render

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/shufflebench/shufflebench/harness/internal/slicex"
)

// A Document is a whole report.
type Document struct {
	Title, Subtitle string
	Sections        []Section
	// Colors maps names to CSS colours. In HTML, a table cell that holds just such a name gets a swatch.
	Colors map[string]string
	// ChartStyle is the CSS that the charts need when they are inside the HTML page.
	ChartStyle string
}

// A Section has a title, and a short name for the list of contents.
type Section struct {
	Name, Title string
	Blocks      []Block
}

// A Block is one of the types below, or a [Table]. One with no content is left out.
type Block interface {
	markdown(*markdownWriter) string
	html(Document) string
}

type (
	// A Heading divides a section.
	Heading string
	// A Paragraph is running text.
	Paragraph string
	// A Note is a paragraph on how to read something.
	Note string
	// A List has a bullet for each item.
	List []string
	// Highlights are the few numbers to remember.
	Highlights []Highlight
	// Charts flow side by side.
	Charts []Chart
	// Details hides its blocks until the reader opens it.
	Details struct {
		Badge   Cell
		Summary string
		Blocks  []Block
	}
)

// A Highlight is a sentence with one value in it that stands out.
type Highlight struct{ Before, Value, After string }

// A Chart draws itself as an element of the HTML page or, with its style inside it, as a file.
type Chart interface {
	Draw(asFile bool) Image
}

// An Image is a drawn [Chart]. Its SVG is markup, and is not escaped again.
type Image struct {
	Title, AltText, SVG string
	// Wide asks for the whole width of the page.
	Wide bool
}

// A Table sorts and filters in HTML, and is fitted to [Width] by a [Printer].
type Table struct {
	Columns []Column
	// A row may have fewer cells than there are columns.
	Rows [][]Cell
}

// A Column is one column of a [Table].
type Column struct {
	Title string
	// Right aligns and sorts the column as numbers.
	Right bool
	// Optional lets a Printer leave the column out of a table that is too wide.
	Optional bool
}

// Columns makes a column for each title. One that starts with ">" is aligned to the right.
func Columns(titles ...string) []Column {
	return slicex.Map(titles, func(title string) Column {
		title, right := strings.CutPrefix(title, ">")
		return Column{Title: title, Right: right}
	})
}

// A Cell is one cell of a [Table].
type Cell struct {
	Text string
	Tone Tone
}

// Cells makes plain cells.
func Cells(texts ...string) []Cell {
	return slicex.Map(texts, func(text string) Cell { return Cell{Text: text} })
}

func cellAt(row []Cell, column int) Cell {
	if column < len(row) {
		return row[column]
	}
	return Cell{}
}

// A Tone colours text. The words must make sense without it.
type Tone string

// The tones. Each value is its class in page.css.
const (
	Plain  Tone = ""
	Strong Tone = "strong"
	Faint  Tone = "faint"
	Bad    Tone = "bad"
	Good   Tone = "good"
	Warn   Tone = "warn"
)

// slugs makes distinct names that are safe in a URL and on any file system.
type slugs map[string]bool

func (taken slugs) of(text string) string {
	words := strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') })
	stem := cmp.Or(strings.Trim(fmt.Sprintf("%.60s", strings.Join(words, "-")), "-"), "untitled")
	slug := stem
	for n := 2; taken[slug]; n++ {
		slug = fmt.Sprint(stem, "-", n)
	}
	taken[slug] = true
	return slug
}
