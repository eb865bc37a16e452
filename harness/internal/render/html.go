package render

import (
	_ "embed"
	"fmt"
	"strings"

	"github.com/shufflebench/shufflebench/harness/internal/slicex"
)

var (
	//go:embed page.css
	style string
	//go:embed page.js
	script string
)

const pageFormat = `<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width,initial-scale=1">
<link rel="icon" href="data:,">
%s<style>
%s
</style></head><body><header>
%s</header><nav aria-label="Sections"><div>
%s</div></nav><main>
%s</main><script>
%s</script></body></html>
`

// HTML renders the document as one file that needs no other file and no network.
func (d Document) HTML() string {
	var links, sections string
	ids := slugs{}
	for _, s := range d.Sections {
		id := ids.of(s.Name)
		links += element(`a href="#`+id+`"`, s.Name)
		sections += container(`section id="`+id+`"`, element("h2", s.Title)+d.html(s.Blocks))
	}
	header := element("h1", d.Title) + element("p", d.Subtitle)
	return fmt.Sprintf(pageFormat, element("title", d.Title), style+d.ChartStyle, header, links, sections, script)
}

func (d Document) html(blocks []Block) string {
	return concat(blocks, func(b Block) string { return b.html(d) })
}

func concat[T any](items []T, html func(T) string) string {
	return strings.Join(slicex.Map(items, html), "")
}

// element is a line with text inside a tag, which may have attributes. It is empty if text is.
func element(tag, text string) string {
	if name, _, _ := strings.Cut(tag, " "); text != "" {
		return fmt.Sprintf("<%s>%s</%s>\n", tag, EscapeHTML(text), name)
	}
	return ""
}

// container is [element] for lines of markup.
func container(tag, lines string) string {
	if name, _, _ := strings.Cut(tag, " "); lines != "" {
		return fmt.Sprintf("<%s>\n%s</%s>\n", tag, lines, name)
	}
	return ""
}

func (h Heading) html(Document) string   { return element("h3", string(h)) }
func (t Paragraph) html(Document) string { return element("p", string(t)) }
func (n Note) html(Document) string      { return element(`p class="note"`, string(n)) }

func (l List) html(Document) string {
	return container("ul", concat(l, func(item string) string { return element("li", item) }))
}

func (all Highlights) html(Document) string {
	return container(`div class="figures"`, concat(all, func(h Highlight) string {
		return fmt.Sprintf("<p>%s <b>%s</b> %s</p>\n", EscapeHTML(h.Before), EscapeHTML(h.Value), EscapeHTML(h.After))
	}))
}

func (t Table) html(d Document) string {
	if len(t.Rows) == 0 {
		return ""
	}
	head := concat(t.Columns, func(column Column) string {
		return fmt.Sprintf(`<th scope="col"%s>%s</th>`, classes(column, Cell{}), EscapeHTML(column.Title))
	})
	body := concat(t.Rows, func(row []Cell) (cells string) {
		for i, column := range t.Columns {
			cell, swatch := cellAt(row, i), ""
			if color := d.Colors[cell.Text]; color != "" {
				swatch = `<i style="background:` + color + `"></i>`
			}
			cells += fmt.Sprintf("<td%s>%s%s</td>", classes(column, cell), swatch, EscapeHTML(cell.Text))
		}
		return "<tr>" + cells + "</tr>\n"
	})
	return `<div class="table"><div class="scroll"><table><thead><tr>` + head + "</tr></thead><tbody>\n" + body + "</tbody></table></div></div>\n"
}

func classes(column Column, cell Cell) string {
	const longText = 32
	names := string(cell.Tone)
	if column.Right {
		names += " n"
	} else if len(cell.Text) > longText {
		names += " long"
	}
	if names == "" {
		return ""
	}
	return ` class="` + strings.TrimSpace(names) + `"`
}

func (c Charts) html(Document) string {
	return container(`div class="charts"`, concat(c, func(chart Chart) string {
		image, class := chart.Draw(false), ""
		if image.Wide {
			class = ` class="wide"`
		}
		return fmt.Sprintf("<figure%s>%s</figure>\n", class, image.SVG)
	}))
}

func (d Details) html(doc Document) string {
	summary := element(`b class="badge `+string(d.Badge.Tone)+`"`, d.Badge.Text) + element("span", d.Summary)
	return "<details>" + container("summary", summary) + doc.html(d.Blocks) + "</details>\n"
}
