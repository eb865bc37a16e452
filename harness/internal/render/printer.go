// Package render prints results for people, as terminal text or as Markdown.
//
// Make a [Printer], give it headings, paragraphs and a [Table] or several, and
// then ask for [Printer.Err]. All that it is given is text, never markup: it is
// escaped in Markdown, and stripped of control characters in both forms.
// [Duration], [Bytes], [Count] and [Percent] write figures.
package render

import (
	"encoding/json"
	"io"
	"os"
	"strings"

	"golang.org/x/term"
)

// Width is the most columns that a line takes.
const Width = 100

// A Format is a value of the --format flag.
type Format string

// The formats. A Printer writes the first two.
const (
	Text     Format = "table"
	Markdown Format = "markdown"
	JSON     Format = "json"
	Go       Format = "go"
)

// A Tone colours text on a terminal. The words must make sense without it.
type Tone string

// The tones, as parameters of the terminal's escape sequence.
const (
	Plain  Tone = ""
	Strong Tone = "1"
	Faint  Tone = "2"
	Bad    Tone = "31"
	Good   Tone = "32"
	Warn   Tone = "33"
)

// IsTerminal reports whether w is a terminal that can move its cursor.
func IsTerminal(w io.Writer) bool {
	f, ok := w.(*os.File)
	return ok && term.IsTerminal(int(f.Fd())) && os.Getenv("TERM") != "dumb"
}

// A Printer writes blocks, with an empty line between them. It stops at its first error.
type Printer struct {
	w        io.Writer
	markdown bool
	colour   bool
	gap      bool // the next block needs an empty line before it
	err      error
}

// NewPrinter writes Markdown if format says so, and otherwise terminal text.
func NewPrinter(w io.Writer, format Format) *Printer {
	markdown := format == Markdown
	return &Printer{w: w, markdown: markdown, colour: !markdown && IsTerminal(w) && os.Getenv("NO_COLOR") == ""}
}

// Err is the first error in writing.
func (p *Printer) Err() error { return p.err }

// Heading starts a section.
func (p *Printer) Heading(text string) {
	if p.markdown {
		p.block("### " + EscapeMarkdown(text))
		return
	}
	p.Paragraph(Strong, text)
	p.gap = false
}

// Paragraph writes running text.
func (p *Printer) Paragraph(tone Tone, text string) {
	if p.markdown {
		p.block(EscapeMarkdown(text))
		return
	}
	p.block(p.paint(tone, wrap(Clean(text), Width)))
}

// List writes a bullet for each item, and nothing if there are none.
func (p *Printer) List(items ...string) {
	lines := make([]string, len(items))
	for i, item := range items {
		if p.markdown {
			lines[i] = "- " + EscapeMarkdown(item)
		} else {
			lines[i] = "- " + strings.Join(wrap(Clean(item), Width-2), "\n  ")
		}
	}
	p.block(strings.Join(lines, "\n"))
}

// Code writes lines as they are, unwrapped, so that a command can be copied.
func (p *Printer) Code(text string) {
	lines := strings.Split(strings.TrimRight(text, "\n"), "\n")
	for i, line := range lines {
		lines[i] = Clean(line)
	}
	if !p.markdown {
		p.block("    " + strings.Join(lines, "\n    "))
		return
	}
	text = strings.Join(lines, "\n")
	fence := "```"
	for strings.Contains(text, fence) {
		fence += "`"
	}
	p.block(fence + "\n" + text + "\n" + fence)
}

func (p *Printer) block(text string) {
	if p.err != nil || text == "" {
		return
	}
	if p.gap {
		text = "\n" + text
	}
	p.gap = true
	_, p.err = io.WriteString(p.w, text+"\n")
}

// paint colours each line by itself, so that a table's other cells keep their own tone.
func (p *Printer) paint(tone Tone, lines []string) string {
	for i, line := range lines {
		if p.colour && tone != Plain && line != "" {
			lines[i] = "\x1b[" + string(tone) + "m" + line + "\x1b[0m"
		}
	}
	return strings.Join(lines, "\n")
}

// WriteJSON writes v as --format json does.
func WriteJSON(w io.Writer, v any) error {
	e := json.NewEncoder(w)
	e.SetIndent("", "  ")
	e.SetEscapeHTML(false)
	return e.Encode(v)
}
