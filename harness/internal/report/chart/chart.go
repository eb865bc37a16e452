// Package chart draws the report's three kinds of chart as SVG: [Bars], [Lines]
// and [Heat].
//
// Each is a [render.Chart]. A page that holds one must include [Style], and a chart
// in a file of its own does. Both follow the reader's light or dark scheme.
// Every string is text, never markup, and colour is never the only cue.
package chart

import (
	"fmt"
	"strings"

	"github.com/shufflebench/shufflebench/harness/internal/render"
)

// A Caption is the two lines above a chart.
type Caption struct{ Title, Note string }

// Style is the charts' CSS. It gives each chart its own background, so that it stays
// legible on a dark site when the system's scheme is light, and the reverse.
const Style = `.chart{--paper:#fff;--ink:#1f2328;--soft:#59636e;--rule:#dde2e7;--gain:#2f7de1;--loss:#e8702a;` +
	`font:12px -apple-system,BlinkMacSystemFont,"Segoe UI",Helvetica,Arial,sans-serif}` +
	`@media(prefers-color-scheme:dark){.chart{--paper:#151b23;--ink:#e6edf3;--soft:#a2acb8;--rule:#333b45;--gain:#2a6fcb;--loss:#c4561a}}` +
	`.chart text{fill:var(--ink)}.chart .paper{fill:var(--paper);stroke:var(--rule)}.chart .title{font-size:14px;font-weight:600}` +
	`.chart .soft{fill:var(--soft);font-size:11px}.chart .bold{font-weight:700}.chart .end{text-anchor:end}.chart .mid{text-anchor:middle}` +
	`.chart .rule{stroke:var(--rule)}.chart .mark{stroke:var(--ink);fill:none}.chart .guide{stroke:var(--soft);stroke-dasharray:3 3}` +
	`.chart .gain{fill:var(--gain)}.chart .loss{fill:var(--loss)}.chart .even{fill:var(--rule)}`

const (
	// Two charts of this width fit side by side on GitHub, and one fits a phone.
	narrow = 404
	margin = 14
	top    = 54  // below the caption
	glyph  = 6.3 // a guess at a character's width, since the font is the reader's
)

// frame puts a drawn chart on its background, under its caption.
func (c Caption) frame(body *canvas, width, height float64, asFile bool) render.Image {
	altText, style := strings.TrimSuffix(c.Title+": "+c.Note, ": "), ""
	if asFile {
		style = "<style>" + Style + "</style>\n"
	}
	var out canvas
	out.printf(`<svg xmlns="http://www.w3.org/2000/svg" class="chart" role="img" aria-label="%s" `+
		`width="%.0f" height="%.0f" viewBox="0 0 %.0[2]f %.0[3]f">`, render.EscapeHTML(altText), width, height)
	out.printf(`%s<rect class="paper" x=".5" y=".5" width="%.0f" height="%.0f" rx="8"/>`, style, width-1, height-1)
	out.fitted(margin, 24, "title", c.Title, (width-2*margin)/1.15)
	out.fitted(margin, 41, "soft", c.Note, (width-2*margin)*1.18)
	return render.Image{Title: c.Title, AltText: altText, SVG: out.String() + body.String() + "</svg>"}
}

type canvas struct{ strings.Builder }

func (c *canvas) printf(format string, args ...any) { fmt.Fprintf(c, format+"\n", args...) }

func (c *canvas) text(x, y float64, class, text string) {
	if text != "" {
		c.printf(`<text x="%.1f" y="%.1f" class="%s">%s</text>`, x, y, class, render.EscapeHTML(text))
	}
}

// fitted writes text within room pixels. It cuts the middle out of a long text, since names
// tend to differ at their ends, and keeps the whole as a tooltip.
func (c *canvas) fitted(x, y float64, class, text string, room float64) {
	runes, most := []rune(text), max(int(room/glyph+.01), 3)
	if len(runes) <= most {
		c.text(x, y, class, text)
		return
	}
	c.printf(`<g><title>%s</title>`, render.EscapeHTML(text))
	c.text(x, y, class, string(runes[:most/2])+"…"+string(runes[len(runes)-(most-1)/2:]))
	c.printf(`</g>`)
}

func (c *canvas) line(class string, x1, y1, x2, y2 float64) {
	c.printf(`<path class="%s" d="M%.1f %.1fL%.1f %.1f"/>`, class, x1, y1, x2, y2)
}

func widthOf(text string) float64 { return glyph * float64(len([]rune(text))) }

func widest[T any](items []T, text func(T) string) (width float64) {
	for _, item := range items {
		width = max(width, widthOf(text(item)))
	}
	return width
}

func itself(text string) string { return text }
