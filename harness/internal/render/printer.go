package render

import (
	"encoding/json"
	"io"
	"os"

	"golang.org/x/term"
)

// Width is the most columns that a line takes on a terminal.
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

// IsTerminal reports whether w is a terminal that can move its cursor.
func IsTerminal(w io.Writer) bool {
	f, ok := w.(*os.File)
	return ok && term.IsTerminal(int(f.Fd())) && os.Getenv("TERM") != "dumb"
}

// A Printer writes blocks, with an empty line between them. It stops at its first
// error, which [Printer.Err] returns.
type Printer struct {
	w        io.Writer
	markdown bool
	colour   bool
	gap      bool // the next block needs an empty line before it
	err      error
}

// NewPrinter writes Markdown if format says so, and otherwise terminal text.
func NewPrinter(w io.Writer, format Format) *Printer {
	return &Printer{w: w, markdown: format == Markdown, colour: IsTerminal(w) && os.Getenv("NO_COLOR") == ""}
}

// Err is the first error in writing.
func (p *Printer) Err() error { return p.err }

// Heading starts a section.
func (p *Printer) Heading(text string) {
	p.print(Strong, Heading(text))
	p.gap = p.markdown // on a terminal, a heading sits right above its section
}

// Paragraph writes running text.
func (p *Printer) Paragraph(tone Tone, text string) { p.print(tone, Paragraph(text)) }

// List writes a bullet for each item, and nothing if there are none.
func (p *Printer) List(items ...string) { p.print(Plain, List(items)) }

// Code writes lines as they are, unwrapped, so that a command can be copied.
func (p *Printer) Code(text string) { p.print(Plain, code(text)) }

// Table writes t, or nothing if it has no rows. If t is wider than [Width], it loses
// optional columns, from the right. On a terminal, its widest columns then wrap.
func (p *Printer) Table(t Table) { p.print(Plain, t.dropOptionalColumns()) }

type code string

// A printable is a block that a terminal can show.
type printable interface {
	terminal(*Printer) string
	markdown(*markdownWriter) string
}

func (p *Printer) print(tone Tone, block printable) {
	var text string
	if p.markdown {
		text = block.markdown(new(markdownWriter))
	} else {
		text = p.paint(tone, block.terminal(p))
	}
	if p.err != nil || text == "" {
		return
	}
	if p.gap {
		text = "\n" + text
	}
	p.gap = true
	_, p.err = io.WriteString(p.w, text+"\n")
}

// WriteJSON writes v as --format json does.
func WriteJSON(w io.Writer, v any) error {
	e := json.NewEncoder(w)
	e.SetIndent("", "  ")
	e.SetEscapeHTML(false)
	return e.Encode(v)
}
