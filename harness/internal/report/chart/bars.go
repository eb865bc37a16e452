package chart

import "github.com/shufflebench/shufflebench/harness/internal/render"

// Bars compares values from zero, a row each.
type Bars struct {
	Caption
	Rows []Bar
	// Parts names the pieces of stacked bars, of which there are at most three.
	Parts []string
	// Guide draws a dashed line at a value, unless it is 0.
	Guide float64
}

// A Bar is one row of [Bars].
type Bar struct {
	Name, Color string
	// Values are stacked. With none, only Text is shown.
	Values []float64
	// Low and High draw an interval, if they differ.
	Low, High float64
	Text      string
	Bold      bool
}

func (b Bar) total() (sum float64) {
	for _, v := range b.Values {
		sum += max(v, 0)
	}
	return sum
}

// Draw implements [render.Chart].
func (b Bars) Draw(asFile bool) render.Image {
	c := new(canvas)
	const pitch, thickness = 21, 14
	opacity := [...]float64{1, .55, .22}
	nameRoom := min(widest(b.Rows, func(r Bar) string { return r.Name }), 170)
	left, most := margin+nameRoom+10, b.Guide
	var highest, textRoom float64
	for _, r := range b.Rows {
		if most, highest = max(most, r.total()), max(highest, r.High); len(r.Values) > 0 {
			textRoom = max(textRoom, widthOf(r.Text))
		}
	}
	// An interval that one outlier stretched ends in an arrow, so that it does not shrink every bar.
	most = min(max(most, highest), 1.2*most)
	scale := 0.0
	if most > 0 {
		scale = (narrow - margin - textRoom - 10 - left) / most
	}
	bottom := top + pitch*float64(len(b.Rows))
	for i, r := range b.Rows {
		y, x, weight := top+pitch*float64(i), left, ""
		if r.Bold {
			weight = " bold"
		}
		c.fitted(left-8, y+11, "end"+weight, r.Name, nameRoom)
		if len(r.Values) == 0 {
			c.text(left+4, y+11, "soft", r.Text)
			continue
		}
		for part, v := range r.Values {
			length := max(v, 0) * scale
			if part == 0 && v > 0 {
				length = max(length, 1)
			}
			c.printf(`<rect x="%.1f" y="%.0f" width="%.1f" height="%d" fill="%s" opacity="%g"/>`, x, y, length, thickness, r.Color, opacity[part])
			x += length
		}
		if (r.High-r.Low)*scale >= 2 {
			end := "m0 -3v6"
			if r.High > most {
				end = "m-3 -3l3 3l-3 3"
			}
			c.printf(`<path class="mark" opacity=".7" d="M%.1f %.0fv6m0 -3H%.1f%s"/>`, left+max(r.Low, 0)*scale, y+4, left+min(r.High, most)*scale, end)
		}
		c.text(narrow-margin, y+11, "end"+weight, r.Text)
	}
	c.line("rule", left, top-3, left, bottom-4)
	if b.Guide > 0 {
		c.line("guide", left+b.Guide*scale, top-5, left+b.Guide*scale, bottom-2)
	}
	if len(b.Parts) == 0 {
		return b.frame(c, narrow, bottom+8, asFile)
	}
	x := left
	for part, name := range b.Parts {
		c.printf(`<rect class="soft" x="%.1f" y="%.0f" width="10" height="10" opacity="%g"/>`, x, bottom+4, opacity[part])
		c.text(x+14, bottom+13, "soft", name)
		x += widthOf(name) + 26
	}
	return b.frame(c, narrow, bottom+26, asFile)
}
