package render

import (
	"errors"
	"slices"
	"strings"

	"github.com/olekukonko/tablewriter"
	"github.com/olekukonko/tablewriter/pkg/twwidth"
	"github.com/olekukonko/tablewriter/renderer"
	"github.com/olekukonko/tablewriter/tw"
)

// A Table is fitted to [Width]. Optional columns go first, from the right. Then,
// except in Markdown, which cannot break a cell, the widest columns wrap.
type Table struct {
	Columns []Column
	// A row may be shorter than Columns.
	Rows [][]Cell
}

// A Column is one column of a [Table].
type Column struct {
	Title string
	// Right aligns the column as numbers are.
	Right    bool
	Optional bool
}

// A Cell is one cell of a [Table].
type Cell struct {
	Text string
	Tone Tone
}

// Cells makes plain cells.
func Cells(texts ...string) []Cell {
	cells := make([]Cell, len(texts))
	for i, text := range texts {
		cells[i].Text = text
	}
	return cells
}

// A strip is a column that is ready to print, with its title as the first cell.
type strip struct {
	Column
	cells []Cell
	width int
}

// Table writes t, or nothing if it has no rows.
func (p *Printer) Table(t Table) {
	if len(t.Rows) == 0 || p.err != nil {
		return
	}
	strips := p.fit(p.strips(t))
	grid := make([][]string, 1+len(t.Rows))
	align := make(tw.Alignment, len(strips))
	for i, s := range strips {
		if align[i] = tw.AlignLeft; s.Right {
			align[i] = tw.AlignRight
		}
		for row, cell := range s.cells {
			grid[row] = append(grid[row], p.paint(cell.Tone, wrap(cell.Text, s.width)))
		}
	}
	var drawn strings.Builder
	table := tablewriter.NewTable(&drawn, append(p.look(),
		tablewriter.WithHeaderAlignmentConfig(tw.CellAlignment{PerColumn: align}),
		tablewriter.WithRowAlignmentConfig(tw.CellAlignment{PerColumn: align}),
		tablewriter.WithHeaderAutoFormat(tw.Off), tablewriter.WithTrimLine(tw.Off),
		tablewriter.WithHeaderAutoWrap(tw.WrapNone), tablewriter.WithRowAutoWrap(tw.WrapNone))...)
	table.Header(grid[0])
	p.err = errors.Join(table.Bulk(grid[1:]), table.Render())

	var lines []string
	for line := range strings.Lines(drawn.String()) {
		lines = append(lines, strings.TrimRight(line, " \n"))
	}
	p.block(strings.Join(lines, "\n"))
}

func (p *Printer) look() []tablewriter.Option {
	if p.markdown {
		return []tablewriter.Option{tablewriter.WithRenderer(renderer.NewMarkdown())}
	}
	return []tablewriter.Option{
		tablewriter.WithRenderer(renderer.NewBlueprint(tw.Rendition{
			Borders: tw.BorderNone,
			Symbols: tw.NewSymbolCustom("ruled").WithRow("─").WithCenter("  ").WithColumn("  "),
		})),
		tablewriter.WithPadding(tw.PaddingNone),
	}
}

func (p *Printer) strips(t Table) []strip {
	asText := Clean
	if p.markdown {
		asText = EscapeMarkdown
	}
	strips := make([]strip, len(t.Columns))
	for i, column := range t.Columns {
		s := strip{Column: column, cells: make([]Cell, 1+len(t.Rows))}
		s.cells[0].Text = asText(column.Title)
		for r, row := range t.Rows {
			if i < len(row) {
				s.cells[1+r] = Cell{asText(row[i].Text), row[i].Tone}
			}
		}
		for _, cell := range s.cells {
			s.width = max(s.width, twwidth.Width(cell.Text))
		}
		strips[i] = s
	}
	return strips
}

func (p *Printer) fit(strips []strip) []strip {
	tooWide := func() bool {
		total, between := -2, 2
		if p.markdown {
			total, between = 1, 3
		}
		for _, s := range strips {
			total += s.width + between
		}
		return total > Width
	}
	for i := len(strips) - 1; i >= 0 && tooWide(); i-- {
		if strips[i].Optional {
			strips = slices.Delete(strips, i, i+1)
		}
	}
	for !p.markdown && tooWide() {
		widest := &strips[0]
		for i := range strips {
			if strips[i].width > widest.width {
				widest = &strips[i]
			}
		}
		widest.width--
	}
	return strips
}
