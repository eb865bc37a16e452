package render

import (
	_ "embed"
	"fmt"
	"strings"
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

// HTML renders the document as one file that needs no other file and no network.
func (d Document) HTML() string {
	w := htmlWriter{colors: d.Colors}
	w.line(`<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width,initial-scale=1">
<link rel="icon" href="data:,">`)
	w.element("title", d.Title)
	w.line("<style>\n%s%s\n</style></head><body><header>", style, d.ChartStyle)
	w.element("h1", d.Title)
	w.element("p", d.Subtitle)
	w.line(`</header><nav aria-label="Sections"><div>`)
	ids, taken := make([]string, len(d.Sections)), slugs{}
	for i, s := range d.Sections {
		ids[i] = taken.of(s.Name)
		w.line(`<a href="#%s">%s</a>`, ids[i], EscapeHTML(s.Name))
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

// element writes text inside a tag, which may have attributes. It writes nothing if text is empty.
func (w *htmlWriter) element(tag, text string) {
	if name, _, _ := strings.Cut(tag, " "); text != "" {
		w.line("<%s>%s</%s>", tag, EscapeHTML(text), name)
	}
}

func (w *htmlWriter) blocks(blocks []Block) {
	for _, b := range blocks {
		b.html(w)
	}
}

func (h Heading) html(w *htmlWriter)   { w.element("h3", string(h)) }
func (t Paragraph) html(w *htmlWriter) { w.element("p", string(t)) }
func (n Note) html(w *htmlWriter)      { w.element(`p class="note"`, string(n)) }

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

func (f Highlights) html(w *htmlWriter) {
	if len(f) == 0 {
		return
	}
	w.line(`<div class="figures">`)
	for _, figure := range f {
		w.line("<p>%s <b>%s</b> %s</p>", EscapeHTML(figure.Before), EscapeHTML(figure.Value), EscapeHTML(figure.After))
	}
	w.line("</div>")
}

func (t Table) html(w *htmlWriter) {
	if len(t.Rows) == 0 {
		return
	}
	w.WriteString(`<div class="table"><div class="scroll"><table><thead><tr>`)
	for _, column := range t.Columns {
		fmt.Fprintf(w, `<th scope="col"%s>%s</th>`, classes(column, Cell{}), EscapeHTML(column.Title))
	}
	w.line("</tr></thead><tbody>")
	for _, row := range t.Rows {
		w.WriteString("<tr>")
		for i, column := range t.Columns {
			cell, swatch := cellAt(row, i), ""
			if color := w.colors[cell.Text]; color != "" {
				swatch = `<i style="background:` + color + `"></i>`
			}
			fmt.Fprintf(w, "<td%s>%s%s</td>", classes(column, cell), swatch, EscapeHTML(cell.Text))
		}
		w.line("</tr>")
	}
	w.line("</tbody></table></div></div>")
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

func (c Charts) html(w *htmlWriter) {
	if len(c) == 0 {
		return
	}
	w.line(`<div class="charts">`)
	for _, chart := range c {
		image, class := chart.Draw(false), ""
		if image.Wide {
			class = ` class="wide"`
		}
		w.line("<figure%s>%s</figure>", class, image.SVG)
	}
	w.line("</div>")
}

func (d Details) html(w *htmlWriter) {
	w.line("<details><summary>")
	w.element(`b class="badge `+string(d.Badge.Tone)+`"`, d.Badge.Text)
	w.element("span", d.Summary)
	w.line("</summary>")
	w.blocks(d.Blocks)
	w.line("</details>")
}
