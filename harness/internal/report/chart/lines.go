package chart

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/shufflebench/shufflebench/harness/internal/render"
)

// Lines follows series over evenly spaced steps. Its axis starts at zero, or is
// logarithmic, and says so, where the values are far apart.
type Lines struct {
	Caption
	Axis   string
	Steps  []string
	Series []Series
	Format func(float64) string
	// Binary puts the ticks at powers of two, for sizes.
	Binary bool
}

// A Series is one line, named at its end.
type Series struct {
	Name, Color string
	// Dash tells apart series of one colour; 0 is solid.
	Dash   int
	Points []Point // in the order of their steps
}

// A Point is a value at one of the steps. A step with no point breaks the line.
type Point struct {
	Step             int
	Value, Low, High float64
	// Mark rings the point, and is written above it.
	Mark string
}

// Draw implements [render.Chart].
func (l Lines) Draw(asFile bool) render.Image {
	c := new(canvas)
	const labelPitch = 14
	l.Series = slices.DeleteFunc(slices.Clone(l.Series), func(s Series) bool { return len(s.Points) == 0 })
	plotTop, plotBottom := float64(top+12), top+12+max(160, labelPitch*float64(len(l.Series)))
	ticks, logarithmic := l.ticks()
	low, high := ticks[0], ticks[len(ticks)-1]
	yOf := func(v float64) float64 {
		share := (v - low) / (high - low)
		if logarithmic {
			share = math.Log(max(v, low)/low) / math.Log(high/low)
		}
		return plotBottom - min(max(share, 0), 1)*(plotBottom-plotTop)
	}
	nameRoom := min(widest(l.Series, func(s Series) string { return s.Name }), 120)
	left, right := margin+widest(ticks, l.Format), narrow-margin-nameRoom-18
	pitch := (right - left) / max(float64(len(l.Steps))-.4, 1)
	xOf := func(step int) float64 { return left + pitch*(float64(step)+.3) }
	for _, tick := range ticks {
		c.line("rule", left, yOf(tick), right, yOf(tick))
		c.text(left-5, yOf(tick)+4, "soft end", l.Format(tick))
	}
	stepRoom := min(widest(l.Steps, itself), 76)
	every := max(int(math.Ceil((stepRoom+2)/pitch)), 1)
	for i := len(l.Steps) - 1; i >= 0; i -= every {
		c.fitted(xOf(i), plotBottom+16, "soft mid", l.Steps[i], stepRoom)
	}
	axis := l.Axis
	if logarithmic {
		axis += " (vertical scale is logarithmic)"
	}
	c.fitted((left+right)/2, plotBottom+33, "soft mid", axis, narrow-2*margin)

	type label struct {
		Series
		y float64
	}
	var labels []label
	for _, s := range l.Series {
		l.drawSeries(c, s, xOf, yOf)
		labels = append(labels, label{s, yOf(s.Points[len(s.Points)-1].Value)})
	}
	// Names must not overlap: move each down below the one above, then move back up any that passed the axis.
	slices.SortStableFunc(labels, func(a, b label) int { return cmp.Compare(a.y, b.y) })
	for i := 1; i < len(labels); i++ {
		labels[i].y = max(labels[i].y, labels[i-1].y+labelPitch)
	}
	floor := plotBottom
	for _, name := range slices.Backward(labels) {
		y := min(name.y, floor)
		floor = y - labelPitch
		if name.Name != "" {
			c.printf(`<path d="M%.1f %.1fh14" %s/>`, right+2, y, name.stroke())
			c.fitted(right+20, y+4, "name", name.Name, nameRoom)
		}
	}
	return l.frame(c, narrow, plotBottom+44, asFile)
}

func (s Series) stroke() string {
	dashes := [...]string{"none", "5 3", "1.5 3", "8 3 2 3"}
	return fmt.Sprintf(`fill="none" stroke="%s" stroke-width="2" stroke-dasharray="%s"`, s.Color, dashes[s.Dash%len(dashes)])
}

func (l Lines) drawSeries(c *canvas, s Series, xOf func(int) float64, yOf func(float64) float64) {
	var path strings.Builder
	for i, p := range s.Points {
		verb := 'L'
		if i == 0 || s.Points[i-1].Step != p.Step-1 {
			verb = 'M'
		}
		fmt.Fprintf(&path, "%c%.1f %.1f", verb, xOf(p.Step), yOf(p.Value))
	}
	c.printf(`<path d="%s" %s/>`, path.String(), s.stroke())
	for _, p := range s.Points {
		x, y := xOf(p.Step), yOf(p.Value)
		if p.High > p.Low {
			c.printf(`<path d="M%.1f %.1fV%.1f" stroke="%s" stroke-width="4" opacity=".3"/>`, x, yOf(p.Low), yOf(p.High), s.Color)
		}
		c.printf(`<circle cx="%.1f" cy="%.1f" r="%.1f" fill="%s"><title>%s</title></circle>`, x, y, min(3.2, 48/float64(len(l.Steps))+1), s.Color,
			render.EscapeHTML(fmt.Sprintf("%s at %s: %s", cmp.Or(s.Name, l.Title), l.Steps[p.Step], l.Format(p.Value))))
		if p.Mark != "" {
			c.printf(`<circle class="mark" cx="%.1f" cy="%.1f" r="6.5"/>`, x, y)
			c.text(x, y-10, "mid bold", p.Mark)
		}
	}
}

// ticks are at least two, ascending, and span every value.
func (l Lines) ticks() (ticks []float64, logarithmic bool) {
	least, most := math.Inf(1), 0.0
	for _, s := range l.Series {
		for _, p := range s.Points {
			least, most = min(least, p.Value), max(most, p.Value, min(p.High, 1.5*p.Value))
		}
	}
	if most < 1e-100 || most > 1e100 {
		return []float64{0, max(most, 1)}, false
	}
	if least > 1e-100 && most/least > 25 {
		base := 10.0
		if l.Binary {
			base = 4
		}
		from, to := math.Floor(math.Log(least)/math.Log(base)+1e-9), math.Ceil(math.Log(most)/math.Log(base)-1e-9)
		stride := math.Ceil((to - from) / 6)
		for e := from; e < to+stride; e += stride {
			ticks = append(ticks, math.Pow(base, e))
		}
		return ticks, true
	}
	step := math.Pow(2, math.Ceil(math.Log2(most/5)))
	if !l.Binary {
		decade := math.Pow(10, math.Floor(math.Log10(most/5)))
		for _, multiple := range []float64{10, 5, 2, 1} {
			if 5*multiple*decade >= most*(1-1e-9) {
				step = multiple * decade
			}
		}
	}
	for i := range int(math.Ceil(most/step-1e-9)) + 1 {
		ticks = append(ticks, float64(i)*step)
	}
	return ticks, false
}
