package chart

import (
	"math"

	"github.com/shufflebench/shufflebench/harness/internal/render"
)

// Heat is a grid of figures, each shaded by how good or bad it is.
type Heat struct {
	Caption
	Columns []string
	// Over, if set, has a fainter line to go above each column's name.
	Over []string
	Rows []HeatRow
}

// A HeatRow has a cell for each column.
type HeatRow struct {
	Name  string
	Cells []HeatCell
}

// A HeatCell with no text is left empty.
type HeatCell struct {
	Text string
	// Shade runs from -1 (a loss) to 1 (a gain).
	Shade float64
	Bold  bool
}

// Draw implements [render.Chart].
func (h Heat) Draw(asFile bool) render.Image {
	c := new(canvas)
	const pitch, page = 25, 2*narrow + 4
	nameRoom := min(widest(h.Rows, func(r HeatRow) string { return r.Name }), 220)
	left := margin + nameRoom + 8
	// Names may lean into their neighbours' room a little, since most are short.
	cell := min(max((page-margin-left)/float64(len(h.Columns)), 60), 110)
	room := cell + 14
	if widest(h.Columns, itself) > room {
		room = cell
	}
	y := float64(top + 12)
	if h.Over != nil {
		y += 14
	}
	for i, name := range h.Columns {
		x := left + (float64(i)+.5)*cell
		if h.Over != nil {
			c.fitted(x, y-15, "mid soft", h.Over[i], room)
		}
		c.fitted(x, y, "mid", name, room)
	}
	y += 8
	for _, row := range h.Rows {
		c.fitted(left-8, y+16, "end", row.Name, nameRoom)
		for i, v := range row.Cells {
			if v.Text == "" {
				continue
			}
			class, opacity, weight := "even", .35, "mid"
			if v.Shade != 0 {
				class, opacity = "gain", .08+.62*min(math.Abs(v.Shade), 1)
			}
			if v.Shade < 0 {
				class = "loss"
			}
			if v.Bold {
				weight += " bold"
			}
			x := left + float64(i)*cell
			c.printf(`<rect class="%s" x="%.1f" y="%.0f" width="%.1f" height="%d" rx="3" opacity="%.2f"/>`, class, x+1, y, cell-2, pitch-2, opacity)
			c.text(x+cell/2, y+16, weight, v.Text)
		}
		y += pitch
	}
	image := h.frame(c, math.Ceil(max(left+cell*float64(len(h.Columns))+margin, narrow)), y+12, asFile)
	image.Wide = true
	return image
}
