package page

import (
	"fmt"
	"strings"

	"github.com/shufflebench/shufflebench/harness/internal/render"
	"github.com/shufflebench/shufflebench/harness/internal/report/chart"
)

// ChartFolder holds the images of the Markdown rendering.
const ChartFolder = "charts"

type markdownWriter struct {
	strings.Builder
	names  slugs
	images map[string]string
}

// Markdown renders the document for GitHub. images holds the SVG files that it
// shows, by their paths relative to it.
func (d Document) Markdown() (text string, images map[string]string) {
	w := markdownWriter{names: slugs{}, images: map[string]string{}}
	w.block("# %s", render.EscapeMarkdown(d.Title))
	Text(d.Subtitle).markdown(&w)
	for i, s := range d.Sections {
		w.block("## %s", render.EscapeMarkdown(s.Title))
		w.blocks(s.Blocks)
		if i == 0 && len(d.Sections) > 3 {
			w.contents(d.Sections[1:])
		}
	}
	return strings.TrimSuffix(w.String(), "\n"), w.images
}

// Fragment renders blocks that hold no chart, for a place in another file.
func Fragment(blocks ...Block) string {
	var w markdownWriter
	w.blocks(blocks)
	return w.String()
}

func (w *markdownWriter) contents(sections []Section) {
	var links []string
	anchors := slugs{}
	for _, s := range sections {
		// GitHub drops an apostrophe where it would make a hyphen of a space.
		links = append(links, fmt.Sprintf("[%s](#%s)", render.EscapeMarkdown(s.Name), anchors.of(strings.ReplaceAll(s.Title, "'", ""))))
	}
	w.block("Below: %s", strings.Join(links, " · "))
}

func (w *markdownWriter) block(format string, args ...any) { fmt.Fprintf(w, format+"\n\n", args...) }

func (w *markdownWriter) blocks(blocks []Block) {
	for _, b := range blocks {
		b.markdown(w)
	}
}

func (w *markdownWriter) lines(lines []string) {
	if len(lines) > 0 {
		w.block("%s", strings.Join(lines, "\n"))
	}
}

func (h Heading) markdown(w *markdownWriter) { w.block("### %s", render.EscapeMarkdown(string(h))) }

func (t Text) markdown(w *markdownWriter) {
	if t != "" {
		w.block("%s", render.EscapeMarkdown(string(t)))
	}
}

func (n Note) markdown(w *markdownWriter) {
	if n != "" {
		w.block("> %s", render.EscapeMarkdown(string(n)))
	}
}

func (l List) markdown(w *markdownWriter) {
	var lines []string
	for _, item := range l {
		lines = append(lines, "- "+render.EscapeMarkdown(item))
	}
	w.lines(lines)
}

func (f Figures) markdown(w *markdownWriter) {
	var lines []string
	for _, figure := range f {
		lines = append(lines, fmt.Sprintf("- %s **%s** %s", render.EscapeMarkdown(figure.Before), render.EscapeMarkdown(figure.Value), render.EscapeMarkdown(figure.After)))
	}
	w.lines(lines)
}

func (t Table) markdown(w *markdownWriter) {
	if len(t.Rows) == 0 {
		return
	}
	lines := make([]string, 2+len(t.Rows))
	for i, column := range t.Columns {
		rule := "|:--"
		if column.Right {
			rule = "|--:"
		}
		lines[0] += "| " + render.EscapeMarkdown(column.Title) + " "
		lines[1] += rule
		for row := range t.Rows {
			cell := t.cell(row, i)
			text := render.EscapeMarkdown(cell.Text)
			if column.Right { // a figure stays on one line with its unit
				text = strings.ReplaceAll(text, " ", "\u00a0")
			}
			if text != "" && (cell.Tone == render.Good || cell.Tone == render.Strong) {
				text = "**" + text + "**"
			}
			lines[2+row] += "| " + text + " "
		}
	}
	w.block("%s|", strings.Join(lines, "|\n"))
}

func (c Charts) markdown(w *markdownWriter) {
	var images []string
	for _, one := range c {
		path := ChartFolder + "/" + w.names.of(one.Head().Title) + ".svg"
		w.images[path] = chart.File(one) + "\n"
		images = append(images, fmt.Sprintf("![%s](%s)", render.EscapeMarkdown(one.Head().String()), path))
	}
	if len(images) > 0 {
		w.block("%s", strings.Join(images, " "))
	}
}

func (f Fold) markdown(w *markdownWriter) {
	badge := ""
	if f.Badge.Text != "" {
		badge = "<b>" + chart.Escape(f.Badge.Text) + "</b> · "
	}
	w.block("<details><summary>%s%s</summary><br>", badge, chart.Escape(f.Summary))
	w.blocks(f.Blocks)
	w.block("</details>")
}
