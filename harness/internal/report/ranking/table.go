package ranking

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/shufflebench/shufflebench/harness"
	"github.com/shufflebench/shufflebench/harness/internal/render"
	"github.com/shufflebench/shufflebench/harness/internal/slicex"
	"github.com/shufflebench/shufflebench/harness/internal/stats"
	"github.com/shufflebench/shufflebench/harness/internal/unit"
)

// Table has a row for each result: its time, its ratio to the best, and the median of
// each of these units that is not zero throughout.
func (s Section) Table(units []harness.Unit) render.Table {
	t := render.Table{Rows: make([][]render.Cell, len(s))}
	add := func(column render.Column, cell func(Row) render.Cell) {
		t.Columns = append(t.Columns, column)
		for i, row := range s {
			t.Rows[i] = append(t.Rows[i], cell(row))
		}
	}
	for _, label := range s[0].Case.Labels {
		add(render.Column{Title: label.Key, Right: true}, func(r Row) render.Cell { return render.Cell{Text: groupDigits(r.Label(label.Key))} })
	}
	add(render.Column{Title: "impl"}, func(r Row) render.Cell { return render.Cell{Text: r.Case.Impl, Tone: r.tone()} })
	add(render.Column{Title: "time", Right: true}, Row.TimeCell)
	if slices.ContainsFunc(s, func(r Row) bool { return len(r.Samples) > 1 }) {
		add(render.Column{Title: "spread", Right: true}, Row.spreadCell)
	}
	if slices.ContainsFunc(s, func(r Row) bool { return r.Ratio > 0 }) {
		add(render.Column{Title: "vs best", Right: true}, Row.RatioCell)
	}
	for _, u := range units {
		if slices.ContainsFunc(s, func(r Row) bool { return r.Median(u) != 0 }) {
			add(render.Column{Title: unit.Heading(u), Right: true, Optional: true}, func(r Row) render.Cell { return render.Cell{Text: r.Figure(u)} })
		}
	}
	return t
}

// Label is the value of a swept setting, or empty.
func (r Row) Label(key string) string {
	if i := slices.IndexFunc(r.Case.Labels, func(l harness.Label) bool { return l.Key == key }); i >= 0 {
		return r.Case.Labels[i].Value
	}
	return ""
}

func groupDigits(value string) string {
	if n, err := strconv.ParseUint(value, 10, 50); err == nil {
		return render.Count(float64(n))
	}
	return value
}

// Figure writes the median in a unit. It is empty if no sample has that unit.
func (r Row) Figure(u harness.Unit) string {
	if len(r.Values(u)) == 0 {
		return ""
	}
	return unit.Format(r.Median(u), u)
}

func (r Row) tone() render.Tone {
	switch {
	case r.BestOrTied() && !r.TooFewSamples:
		return render.Good
	case r.isFloor() && r.Status == harness.OK, r.Status == harness.Unsupported:
		return render.Faint
	case r.Status == harness.OK:
		return render.Plain
	case r.Status == harness.OutOfMemory, r.Status == harness.NotRun:
		return render.Warn
	}
	return render.Bad
}

// TimeCell is the median time, or why there is none.
func (r Row) TimeCell() render.Cell {
	if r.Status != harness.OK {
		return render.Cell{Text: string(r.Status), Tone: r.tone()}
	}
	return render.Cell{Text: r.Figure(harness.WallNs), Tone: r.tone()}
}

func (r Row) spreadCell() render.Cell {
	if len(r.Samples) < 2 {
		return render.Cell{}
	}
	return render.Cell{Text: fmt.Sprintf("±%.0f%%", 100*stats.Spread(r.Values(harness.WallNs))), Tone: render.Faint}
}

// RatioCell is how the row compares with the best.
func (r Row) RatioCell() render.Cell {
	cell := render.Cell{Tone: r.tone()}
	switch {
	case r.Best && r.TooFewSamples:
		cell.Text = "best?"
	case r.Best:
		cell.Text = "best"
	case r.isFloor():
		cell.Text = "limit"
	case r.Ratio > 0:
		cell.Text = RatioText(r.Ratio, r.Tie, r.TooFewSamples)
	}
	return cell
}

// Legend explains what [RatioText] writes.
const Legend = "A tie is within the noise, and a ? means too few samples to tell."

// RatioText writes a ratio, and marks one that is not known to be a real difference.
func RatioText(ratio float64, tie, tooFewSamples bool) string {
	switch {
	case tooFewSamples:
		return render.Ratio(ratio) + "?"
	case tie:
		return "tie " + render.Ratio(ratio)
	}
	return render.Ratio(ratio)
}

// SparkTable names the Spark settings that match the section's reducers and
// compression. It has no rows unless the cases stand in for a Spark shuffle.
func (s Section) SparkTable() render.Table {
	var settings []harness.SparkSetting
	for _, r := range s {
		settings = append(settings, r.Case.SparkSettings...)
	}
	slices.SortStableFunc(settings, func(a, b harness.SparkSetting) int { return strings.Compare(b.Label.Key, a.Label.Key) })
	t := render.Table{Columns: render.Columns("setting", "in Spark")}
	for _, same := range slicex.GroupBy(settings, func(s harness.SparkSetting) string { return fmt.Sprint(s.Conf) }) {
		t.Rows = append(t.Rows, render.Cells(same[0].Label.String(), strings.Join(same[0].Conf, " ")))
	}
	return t
}
