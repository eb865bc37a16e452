package render

import (
	"fmt"
	"strings"
)

// ChartFolder holds the images of a document's Markdown.
const ChartFolder = "charts"

// The zero markdownWriter serves a [Printer], whose output people also read as plain text.
type markdownWriter struct {
	// styled makes a table's good cells bold, and keeps each figure on one line with its unit.
	styled bool
	// images has the charts drawn so far, by their paths, and names has their file names.
	images map[string]string
	names  slugs
}

// Markdown renders the document for GitHub. images holds the SVG files that it
// shows, by their paths relative to it.
func (d Document) Markdown() (text string, images map[string]string) {
	w := &markdownWriter{styled: true, images: map[string]string{}, names: slugs{}}
	text = "# " + escapeMarkdown(d.Title) + "\n\n" + w.blocks(Paragraph(d.Subtitle))
	for i, s := range d.Sections {
		text += "## " + escapeMarkdown(s.Title) + "\n\n" + w.blocks(s.Blocks...)
		if i == 0 && len(d.Sections) > 3 {
			text += "Below: " + linksTo(d.Sections[1:]) + "\n\n"
		}
	}
	return strings.TrimSuffix(text, "\n"), w.images
}

// MarkdownFragment renders blocks for a place in another file. They must hold no chart.
func MarkdownFragment(blocks ...Block) string {
	return (&markdownWriter{styled: true}).blocks(blocks...)
}

func linksTo(sections []Section) string {
	var links []string
	anchors := slugs{}
	for _, s := range sections {
		// In an anchor, GitHub makes a hyphen of a space, but drops an apostrophe.
		links = append(links, fmt.Sprintf("[%s](#%s)", escapeMarkdown(s.Name), anchors.of(strings.ReplaceAll(s.Title, "'", ""))))
	}
	return strings.Join(links, " · ")
}

// blocks puts an empty line after each block.
func (w *markdownWriter) blocks(blocks ...Block) string {
	var all strings.Builder
	for _, b := range blocks {
		if text := b.markdown(w); text != "" {
			all.WriteString(text + "\n\n")
		}
	}
	return all.String()
}

func (h Heading) markdown(*markdownWriter) string   { return "### " + escapeMarkdown(string(h)) }
func (t Paragraph) markdown(*markdownWriter) string { return escapeMarkdown(string(t)) }

func (n Note) markdown(*markdownWriter) string {
	if n == "" {
		return ""
	}
	return "> " + escapeMarkdown(string(n))
}

func (l List) markdown(*markdownWriter) string {
	return eachLine(l, func(item string) string { return "- " + escapeMarkdown(item) })
}

func (all Highlights) markdown(*markdownWriter) string {
	return eachLine(all, func(h Highlight) string {
		return fmt.Sprintf("- %s **%s** %s", escapeMarkdown(h.Before), escapeMarkdown(h.Value), escapeMarkdown(h.After))
	})
}

func (c code) markdown(*markdownWriter) string {
	text, fence := c.clean(), "```"
	for strings.Contains(text, fence) {
		fence += "`"
	}
	return fence + "\n" + text + "\n" + fence
}

func (t Table) markdown(w *markdownWriter) string {
	if len(t.Rows) == 0 {
		return ""
	}
	lines := make([]string, 2+len(t.Rows))
	for i, column := range t.Columns {
		rule := "|:--"
		if column.Right {
			rule = "|--:"
		}
		lines[0] += "| " + escapeMarkdown(column.Title) + " "
		lines[1] += rule
		for r, row := range t.Rows {
			cell := cellAt(row, i)
			text := escapeMarkdown(cell.Text)
			if w.styled && column.Right {
				text = strings.ReplaceAll(text, " ", "\u00a0")
			}
			if w.styled && text != "" && (cell.Tone == Good || cell.Tone == Strong) {
				text = "**" + text + "**"
			}
			lines[2+r] += "| " + text + " "
		}
	}
	return strings.Join(lines, "|\n") + "|"
}

func (c Charts) markdown(w *markdownWriter) string {
	var links []string
	for _, chart := range c {
		image := chart.Draw(true)
		path := ChartFolder + "/" + w.names.of(image.Title) + ".svg"
		w.images[path] = image.SVG + "\n"
		links = append(links, fmt.Sprintf("![%s](%s)", escapeMarkdown(image.AltText), path))
	}
	return strings.Join(links, " ")
}

func (d Details) markdown(w *markdownWriter) string {
	summary := EscapeHTML(d.Summary)
	if d.Badge.Text != "" {
		summary = "<b>" + EscapeHTML(d.Badge.Text) + "</b> · " + summary
	}
	return "<details><summary>" + summary + "</summary><br>\n\n" + w.blocks(d.Blocks...) + "</details>"
}
