package render

import (
	"errors"
	"slices"
	"strings"
	"unicode"

	"github.com/olekukonko/tablewriter"
	"github.com/olekukonko/tablewriter/pkg/twwidth"
	"github.com/olekukonko/tablewriter/renderer"
	"github.com/olekukonko/tablewriter/tw"

	"github.com/shufflebench/shufflebench/harness/internal/slicex"
)

const columnGap = "  "

// tablewriter starts with a 650 KB cache of text widths. Each sample is a process of this
// binary, and every garbage collection in its timed job would have to scan that.
func init() { twwidth.SetCacheCapacity(0) }

// ansiCodes has each tone's parameter in the terminal's escape sequence.
var ansiCodes = map[Tone]string{Strong: "1", Faint: "2", Bad: "31", Good: "32", Warn: "33"}

// paint colours each line by itself, so that a table's other cells keep their own tone.
func (p *Printer) paint(tone Tone, text string) string {
	if !p.colour || tone == Plain || text == "" {
		return text
	}
	on, off := "\x1b["+ansiCodes[tone]+"m", "\x1b[0m"
	return on + strings.ReplaceAll(text, "\n", off+"\n"+on) + off
}

func (h Heading) terminal(*Printer) string   { return wrap(string(h), Width) }
func (t Paragraph) terminal(*Printer) string { return wrap(string(t), Width) }
func (c code) terminal(*Printer) string {
	return "    " + strings.ReplaceAll(c.clean(), "\n", "\n    ")
}

func (l List) terminal(*Printer) string {
	return eachLine(l, func(item string) string { return "- " + strings.ReplaceAll(wrap(item, Width-2), "\n", "\n  ") })
}

func (t Table) terminal(p *Printer) string {
	if len(t.Rows) == 0 {
		return ""
	}
	widths := t.widths()
	for tooWide(widths) {
		widths[slices.Index(widths, slices.Max(widths))]--
	}
	header, rows := make([]string, len(t.Columns)), make([][]string, len(t.Rows))
	align := make(tw.Alignment, len(t.Columns))
	for i, column := range t.Columns {
		header[i], align[i] = wrap(column.Title, widths[i]), tw.AlignLeft
		if column.Right {
			align[i] = tw.AlignRight
		}
		for r, row := range t.Rows {
			cell := cellAt(row, i)
			rows[r] = append(rows[r], p.paint(cell.Tone, wrap(cell.Text, widths[i])))
		}
	}
	var drawn strings.Builder
	table := tablewriter.NewTable(&drawn,
		tablewriter.WithRenderer(renderer.NewBlueprint(tw.Rendition{
			Borders: tw.BorderNone,
			Symbols: tw.NewSymbolCustom("ruled").WithRow("─").WithCenter(columnGap).WithColumn(columnGap),
		})),
		tablewriter.WithPadding(tw.PaddingNone),
		tablewriter.WithHeaderAlignmentConfig(tw.CellAlignment{PerColumn: align}),
		tablewriter.WithRowAlignmentConfig(tw.CellAlignment{PerColumn: align}),
		tablewriter.WithHeaderAutoFormat(tw.Off), tablewriter.WithTrimLine(tw.Off),
		tablewriter.WithHeaderAutoWrap(tw.WrapNone), tablewriter.WithRowAutoWrap(tw.WrapNone))
	table.Header(header)
	p.err = errors.Join(p.err, table.Bulk(rows), table.Render())
	return eachLine(slices.Collect(strings.Lines(drawn.String())), func(line string) string { return strings.TrimRight(line, " \n") })
}

// widths has the width of each column's widest text.
func (t Table) widths() []int {
	widths := make([]int, len(t.Columns))
	for i, column := range t.Columns {
		widths[i] = twwidth.Width(Clean(column.Title))
		for _, row := range t.Rows {
			widths[i] = max(widths[i], twwidth.Width(Clean(cellAt(row, i).Text)))
		}
	}
	return widths
}

func tooWide(widths []int) bool {
	total := -len(columnGap)
	for _, width := range widths {
		total += width + len(columnGap)
	}
	return total > Width
}

// dropOptionalColumns returns a copy that lacks as many as it must to fit, from the right.
func (t Table) dropOptionalColumns() Table {
	for i, column := range slices.Backward(t.Columns) {
		if column.Optional && tooWide(t.widths()) {
			t = Table{without(t.Columns, i), slicex.Map(t.Rows, func(row []Cell) []Cell { return without(row, i) })}
		}
	}
	return t
}

func without[T any](items []T, i int) []T {
	if i >= len(items) {
		return items
	}
	return slices.Concat(items[:i], items[i+1:])
}

// wrap cleans text and breaks it into lines of at most width columns: at a space,
// failing that after a slash, and failing that anywhere.
func wrap(text string, width int) string {
	var lines []string
	for text = Clean(text); ; {
		end := prefixWithin(text, width)
		if end == len(text) {
			return strings.Join(append(lines, text), "\n")
		}
		if space := strings.LastIndexByte(text[:end+1], ' '); space > 0 {
			end = space
		} else if slash := strings.LastIndexByte(text[:end], '/'); slash > 0 {
			end = slash + 1
		}
		lines = append(lines, text[:end])
		text = strings.TrimLeft(text[end:], " ")
	}
}

// prefixWithin is the length of the longest start of text that fits, and at least one character.
func prefixWithin(text string, width int) int {
	for at, r := range text {
		if r < unicode.MaxASCII {
			width--
		} else {
			width -= twwidth.Width(string(r))
		}
		if width < 0 && at > 0 {
			return at
		}
	}
	return len(text)
}
