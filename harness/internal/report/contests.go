package report

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/shufflebench/shufflebench/harness"
	"github.com/shufflebench/shufflebench/harness/internal/render"
	"github.com/shufflebench/shufflebench/harness/internal/report/chart"
	"github.com/shufflebench/shufflebench/harness/summary"
	"github.com/shufflebench/shufflebench/impls"
)

func (s *study) contestRows() (rows summary.Section) {
	for _, f := range s.contests {
		rows = append(rows, f.rows...)
	}
	return rows
}

func ascending(rows summary.Section, u harness.Unit) summary.Section {
	return slices.SortedStableFunc(slices.Values(rows), func(a, b summary.Row) int { return cmp.Compare(a.Median(u), b.Median(u)) })
}

// matrix is implementations by workloads.
func (s *study) matrix() render.Section {
	section := render.Section{Name: "Designs", Title: "Every design on every workload"}
	if len(s.contests) == 0 {
		return section
	}
	heat := chart.Heat{
		Caption: chart.Caption{Title: "Time over the fastest design's", Note: "Lower is better. Blue is the fastest or a tie; OOM is out of memory."},
		Columns: distinct(s.contestRows(), implOf),
	}
	times := render.Table{Columns: columns("workload", "impl", ">time", ">interval", ">vs best", ">MB/s", ">CPU", ">map", ">reduce", ">fetch wait")}
	shapes := render.Table{Columns: columns("workload", "data and job")}
	for _, f := range s.contests {
		row := chart.HeatRow{Name: f.name, Cells: make([]chart.HeatCell, len(heat.Columns))}
		for _, r := range f.rows {
			row.Cells[slices.Index(heat.Columns, r.Case.Impl)] = heatCell(r)
			cells := append(render.Cells(f.name, r.Case.Impl), r.TimeCell(), render.Cell{Text: intervalText(r.Result), Tone: render.Faint}, r.RatioCell())
			times.Rows = append(times.Rows, append(cells, figures(r, harness.Throughput, harness.CPUNs, harness.MapSec, harness.ReduceSec, harness.FetchWaitSec)...))
		}
		heat.Rows, shapes.Rows = append(heat.Rows, row), append(shapes.Rows, render.Cells(f.name, f.shape()))
	}
	if len(heat.Columns) > 1 {
		section.Blocks = []render.Block{s.survivors(), render.Charts{heat}}
	}
	section.Blocks = append(section.Blocks,
		folded("Times and intervals of "+counted(len(times.Rows), "case"), times, render.Note(intervalNote)),
		folded("What each design and workload is", designs(heat.Columns), shapes))
	for _, f := range s.contests {
		section.Blocks = append(section.Blocks, f.rows.SparkTable())
	}
	return section
}

// designs describes those of the names that are built in.
func designs(names []string) render.Table {
	t := render.Table{Columns: columns("impl", "design")}
	for _, impl := range impls.Builtin().Implementations {
		if slices.Contains(names, impl.Name) {
			t.Rows = append(t.Rows, render.Cells(impl.Name, impl.Summary))
		}
	}
	return t
}

func folded(summary string, blocks ...render.Block) render.Details {
	return render.Details{Summary: summary, Blocks: blocks}
}

func figures(r summary.Row, units ...harness.Unit) []render.Cell {
	cells := make([]render.Cell, len(units))
	for i, u := range units {
		if len(r.Values(u)) > 0 {
			cells[i].Text = summary.Figure(r.Result, u)
		}
	}
	return cells
}

func heatCell(r summary.Row) chart.HeatCell {
	switch {
	case r.Status == harness.OutOfMemory:
		return chart.HeatCell{Text: "OOM"}
	case r.Status == harness.Unsupported:
		return chart.HeatCell{}
	case r.Status == harness.WrongOutput:
		return chart.HeatCell{Text: "wrong", Shade: -1, Bold: true}
	case r.Status != harness.OK:
		return chart.HeatCell{Text: string(r.Status)}
	case r.Best:
		return chart.HeatCell{Text: summary.Figure(r.Result, wall), Shade: .7, Bold: true}
	case r.Tie:
		return chart.HeatCell{Text: "tie", Shade: .3}
	case r.Ratio > 0:
		return chart.HeatCell{Text: render.Ratio(r.Ratio), Shade: -shade(r.Ratio)}
	}
	return chart.HeatCell{Text: summary.Figure(r.Result, wall)}
}

func (s *study) survivors() render.Paragraph {
	var text string
	var widest summary.Section
	var on string
	for _, f := range s.contests {
		if rows := podium(f.rows); len(rows) > 1 && (widest == nil || rows[len(rows)-1].Ratio > widest[len(widest)-1].Ratio) {
			widest, on = rows, f.name
		}
	}
	if widest != nil && !widest[len(widest)-1].Tie {
		last := widest[len(widest)-1]
		text = fmt.Sprintf("The choice matters most on %s, where %s takes %s as long as %s. ", on, implOf(last), render.Ratio(last.Ratio), implOf(widest[0]))
	}
	if starved := where(s.contestRows(), func(r summary.Row) bool { return r.Status == harness.OutOfMemory }); len(starved) > 0 {
		return render.Paragraph(text + fmt.Sprintf("%s ran out of memory, on %s.", listed(distinct(starved, implOf)),
			listed(distinct(starved, func(r summary.Row) string { return r.Case.Workload }))))
	}
	return render.Paragraph(text + "No design ran out of memory.")
}

// bars has a bar for each row, in one unit.
func (s *study) bars(caption chart.Caption, rows summary.Section, u harness.Unit, name func(summary.Row) string) chart.Bars {
	bars := chart.Bars{Caption: caption}
	for _, r := range rows {
		bar := chart.Bar{Name: name(r), Color: s.colors[r.Case.Impl], Text: string(r.Status), Bold: u == wall && (r.Best || r.Tie)}
		if r.Status == harness.OK {
			bar.Values, bar.Text = []float64{r.Median(u)}, summary.Figure(r.Result, u)
			bar.Low, bar.High = interval(r.Result, u)
		}
		bars.Rows = append(bars.Rows, bar)
	}
	return bars
}

// some shows the first few charts, and folds the rest.
func some(charts render.Charts, shown int, noun string) []render.Block {
	if len(charts) <= shown+1 {
		return []render.Block{charts}
	}
	return []render.Block{charts[:shown], folded(counted(len(charts)-shown, "more "+noun), charts[shown:])}
}

func (s *study) phases() render.Section {
	section := render.Section{Name: "Phases", Title: "Where the time goes"}
	var charts render.Charts
	var mapBound, reduceBound []string
	for _, f := range s.contests {
		timed := podium(f.ours())
		if len(timed) == 0 {
			continue
		}
		bars := s.bars(chart.Caption{Title: f.name + ": time by phase", Note: "Medians, with the whole job's interval. Bold is the fastest or a tie."}, f.rows, wall, implOf)
		bars.Parts = []string{"map", "reduce", "the rest"}
		for i, r := range f.rows {
			// The phases' medians may come from different samples, and add up to more than the job's.
			if whole, mapping, reducing := r.Median(wall), 1e9*r.Median(harness.MapSec), 1e9*r.Median(harness.ReduceSec); mapping+reducing > 0 {
				fit := min(1, whole/(mapping+reducing))
				bars.Rows[i].Values = []float64{fit * mapping, fit * reducing, whole - fit*(mapping+reducing)}
			} else if finished(r) {
				bars.Rows[i].Values = []float64{0, 0, whole}
			}
		}
		if charts = append(charts, bars); timed[0].Median(harness.MapSec) > timed[0].Median(harness.ReduceSec) {
			mapBound = append(mapBound, f.name)
		} else {
			reduceBound = append(reduceBound, f.name)
		}
	}
	if len(charts) == 0 {
		return section
	}
	longer := func(phase string, names []string) string {
		if len(names) == 0 {
			return ""
		}
		return phase + " is the longer phase on " + listed(names)
	}
	text := render.Paragraph("For the fastest design, " + joined("; ", longer("map", mapBound), longer("reduce", reduceBound)) + ".")
	section.Blocks = append([]render.Block{text}, some(charts, 4, "workload")...)
	return section
}
