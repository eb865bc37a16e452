package page

import (
	_ "embed"
	"fmt"
	"strings"

	"github.com/shufflebench/shufflebench/harness/internal/render"
	"github.com/shufflebench/shufflebench/harness/internal/report/chart"
)

var (
	//go:embed page.css
	style string
	//go:embed page.js
	script string
)

type htmlWriter struct {
	strings.Builder
	colors map[string]string
}

// HTML renders the document as one file that asks for no other.
func (d Document) HTML() string {
	w := htmlWriter{colors: d.Colors}
	w.line(`<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width,initial-scale=1">
<link rel="icon" href="data:,">`)
	w.element("title", d.Title)
	w.line("<style>\n%s%s\n</style></head><body><header>", style, chart.Style)
	w.element("h1", d.Title)
	w.element("p", d.Subtitle)
	w.line(`</header><nav aria-label="Sections"><div>`)
	ids, taken := make([]string, len(d.Sections)), slugs{}
	for i, s := range d.Sections {
		ids[i] = taken.of(s.Name)
		w.line(`<a href="#%s">%s</a>`, ids[i], chart.Escape(s.Name))
	}
	w.line("</div></nav><main>")
	for i, s := range d.Sections {
		w.line(`<section id="%s">`, ids[i])
		w.element("h2", s.Title)
		w.blocks(s.Blocks)
		w.line("</section>")
	}
	w.line("</main><script>\n%s</script></body></html>", script)
	return w.String()
}

func (w *htmlWriter) line(format string, args ...any) { fmt.Fprintf(w, format+"\n", args...) }

// element takes a tag with any attributes, and writes nothing for no text.
func (w *htmlWriter) element(tag, text string) {
	if name, _, _ := strings.Cut(tag, " "); text != "" {
		w.line("<%s>%s</%s>", tag, chart.Escape(text), name)
	}
}

func (w *htmlWriter) blocks(blocks []Block) {
	for _, b := range blocks {
		b.html(w)
	}
}

func (h Heading) html(w *htmlWriter) { w.element("h3", string(h)) }
func (t Text) html(w *htmlWriter)    { w.element("p", string(t)) }
func (n Note) html(w *htmlWriter)    { w.element(`p class="note"`, string(n)) }

func (l List) html(w *htmlWriter) {
	if len(l) == 0 {
		return
	}
	w.line("<ul>")
	for _, item := range l {
		w.element("li", item)
	}
	w.line("</ul>")
}

func (f Figures) html(w *htmlWriter) {
	if len(f) == 0 {
		return
	}
	w.line(`<div class="figures">`)
	for _, figure := range f {
		w.line("<p>%s <b>%s</b> %s</p>", chart.Escape(figure.Before), chart.Escape(figure.Value), chart.Escape(figure.After))
	}
	w.line("</div>")
}

func (t Table) html(w *htmlWriter) {
	if len(t.Rows) == 0 {
		return
	}
	w.WriteString(`<div class="table"><div class="scroll"><table><thead><tr>`)
	for _, column := range t.Columns {
		fmt.Fprintf(w, `<th scope="col"%s>%s</th>`, classes(column, render.Cell{}), chart.Escape(column.Title))
	}
	w.line("</tr></thead><tbody>")
	for row := range t.Rows {
		w.WriteString("<tr>")
		for i, column := range t.Columns {
			cell, swatch := t.cell(row, i), ""
			if color := w.colors[cell.Text]; color != "" {
				swatch = `<i style="background:` + color + `"></i>`
			}
			fmt.Fprintf(w, "<td%s>%s%s</td>", classes(column, cell), swatch, chart.Escape(cell.Text))
		}
		w.line("</tr>")
	}
	w.line("</tbody></table></div></div>")
}

func classes(column render.Column, cell render.Cell) string {
	const longText = 32
	names := toneClass(cell.Tone)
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

func toneClass(tone render.Tone) string {
	switch tone {
	case render.Good:
		return "good"
	case render.Bad:
		return "bad"
	case render.Warn:
		return "warn"
	case render.Faint:
		return "faint"
	case render.Strong:
		return "strong"
	default:
		return ""
	}
}

func (c Charts) html(w *htmlWriter) {
	if len(c) == 0 {
		return
	}
	w.line(`<div class="charts">`)
	for _, one := range c {
		class := ""
		if _, ok := one.(chart.Heat); ok {
			class = ` class="wide"`
		}
		w.line("<figure%s>%s</figure>", class, chart.Inline(one))
	}
	w.line("</div>")
}

func (f Fold) html(w *htmlWriter) {
	w.line("<details><summary>")
	w.element(`b class="badge `+toneClass(f.Badge.Tone)+`"`, f.Badge.Text)
	w.element("span", f.Summary)
	w.line("</summary>")
	w.blocks(f.Blocks)
	w.line("</details>")
}
