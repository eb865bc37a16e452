package report

import (
	"fmt"
	"slices"

	"github.com/shufflebench/shufflebench/harness"
	"github.com/shufflebench/shufflebench/harness/internal/render"
	"github.com/shufflebench/shufflebench/harness/internal/report/chart"
	"github.com/shufflebench/shufflebench/harness/internal/report/ranking"
	"github.com/shufflebench/shufflebench/harness/internal/slicex"
	"github.com/shufflebench/shufflebench/harness/internal/stats"
	"github.com/shufflebench/shufflebench/harness/internal/unit"
	"github.com/shufflebench/shufflebench/impls"
)

// matrix is the section that shows every implementation on every workload.
func (s *study) matrix() (blocks []render.Block) {
	if len(s.unswept) == 0 {
		return nil
	}
	heat := chart.Heat{
		Caption: chart.Caption{Title: "Time over the fastest design's", Note: "Lower is better. Blue is the fastest or a tie; OOM is out of memory."},
		Columns: slicex.Distinct(s.unsweptRows, implOf),
	}
	units := []harness.Unit{harness.Throughput, harness.CPUNs, harness.MapSec, harness.ReduceSec, harness.FetchWaitSec}
	times := unitTable(units, "workload", "impl", ">time", ">interval", ">vs best")
	shapes := render.Table{Columns: render.Columns("workload", "data and job")}
	for _, comp := range s.unswept {
		row := chart.HeatRow{Name: comp.name, Cells: make([]chart.HeatCell, len(heat.Columns))}
		for _, r := range comp.rows {
			row.Cells[slices.Index(heat.Columns, r.Case.Impl)] = heatCell(r)
			cells := append(render.Cells(comp.name, r.Case.Impl), r.TimeCell(), render.Cell{Text: intervalText(r), Tone: render.Faint}, r.RatioCell())
			times.Rows = append(times.Rows, append(cells, figures(r, units)...))
		}
		heat.Rows, shapes.Rows = append(heat.Rows, row), append(shapes.Rows, render.Cells(comp.name, comp.shape()))
	}
	if len(heat.Columns) > 1 {
		blocks = []render.Block{s.matrixSummary(), render.Charts{heat}}
	}
	blocks = append(blocks,
		details("Times and intervals of "+render.Counted(len(times.Rows), "case"), times, render.Note(intervalNote)),
		details("What each design and workload is", designs(heat.Columns), shapes))
	for _, comp := range s.unswept {
		blocks = append(blocks, comp.rows.SparkTable())
	}
	return blocks
}

// designs describes those of the names that are built in.
func designs(names []string) render.Table {
	t := render.Table{Columns: render.Columns("impl", "design")}
	for _, impl := range impls.Builtin().Implementations {
		if slices.Contains(names, impl.Name) {
			t.Rows = append(t.Rows, render.Cells(impl.Name, impl.Summary))
		}
	}
	return t
}

func details(summary string, blocks ...render.Block) render.Details {
	return render.Details{Summary: summary, Blocks: blocks}
}

// unitTable has these first columns, and then one for each unit, for [figures] to fill.
func unitTable(units []harness.Unit, first ...string) render.Table {
	for _, u := range units {
		first = append(first, ">"+unit.Heading(u))
	}
	return render.Table{Columns: render.Columns(first...)}
}

func figures(r ranking.Row, units []harness.Unit) []render.Cell {
	return render.Cells(slicex.Map(units, r.Figure)...)
}

func heatCell(r ranking.Row) chart.HeatCell {
	switch {
	case r.Status == harness.OutOfMemory:
		return chart.HeatCell{Text: "OOM"}
	case r.Status == harness.Unsupported:
		return chart.HeatCell{}
	case r.Status == harness.WrongOutput:
		return chart.HeatCell{Text: "wrong", Shade: -1, Bold: true}
	case r.Status != harness.OK:
		return chart.HeatCell{Text: string(r.Status)}
	case r.TooFewSamples:
		return chart.HeatCell{Text: r.RatioCell().Text}
	case r.Best:
		return chart.HeatCell{Text: r.Figure(wall), Shade: .7, Bold: true}
	case r.Tie:
		return chart.HeatCell{Text: "tie", Shade: .3}
	case r.Ratio > 0:
		return chart.HeatCell{Text: render.Ratio(r.Ratio), Shade: -shade(r.Ratio)}
	}
	return chart.HeatCell{Text: r.Figure(wall)}
}

// matrixSummary says where the designs differ most, and which ran out of memory.
func (s *study) matrixSummary() render.Paragraph {
	var text string
	var fastest, slowest ranking.Row
	var on string
	for _, comp := range s.unswept {
		if rows := comp.rows.FastestFirst(); len(rows) > 1 && rows[len(rows)-1].Ratio > slowest.Ratio {
			fastest, slowest, on = rows[0], rows[len(rows)-1], comp.name
		}
	}
	if on != "" && !slowest.Tie && !slowest.TooFewSamples {
		text = fmt.Sprintf("The choice matters most on %s, where %s takes %s as long as %s. ", on, implOf(slowest), render.Ratio(slowest.Ratio), implOf(fastest))
	}
	if outOfMemory := slicex.Where(s.unsweptRows, func(r ranking.Row) bool { return r.Status == harness.OutOfMemory }); len(outOfMemory) > 0 {
		return render.Paragraph(text + fmt.Sprintf("%s ran out of memory, on %s.", listed(slicex.Distinct(outOfMemory, implOf)),
			listed(slicex.Distinct(outOfMemory, func(r ranking.Row) string { return r.Case.Workload }))))
	}
	return render.Paragraph(text + "No design ran out of memory.")
}

// bars has a bar for each row, in one unit.
func (s *study) bars(caption chart.Caption, rows ranking.Section, u harness.Unit, name func(ranking.Row) string) chart.Bars {
	bars := chart.Bars{Caption: caption}
	for _, r := range rows {
		bar := chart.Bar{Name: name(r), Color: s.colors[r.Case.Impl], Text: string(r.Status), Bold: u == wall && r.BestOrTied()}
		if r.Status == harness.OK {
			bar.Values, bar.Text = []float64{r.Median(u)}, r.Figure(u)
			bar.Low, bar.High = stats.MedianInterval(r.Values(u))
		}
		bars.Rows = append(bars.Rows, bar)
	}
	return bars
}

// firstCharts shows the first few charts, and hides the rest until the reader opens them.
func firstCharts(charts render.Charts, shown int, noun string) []render.Block {
	if len(charts) <= shown+1 {
		return []render.Block{charts}
	}
	return []render.Block{charts[:shown], details(render.Counted(len(charts)-shown, "more "+noun), charts[shown:])}
}

func (s *study) phases() []render.Block {
	var charts render.Charts
	var mapBound, reduceBound []string
	for _, comp := range s.unswept {
		timed := comp.ours().FastestFirst()
		if len(timed) == 0 {
			continue
		}
		bars := s.bars(chart.Caption{Title: comp.name + ": time by phase", Note: "Medians, with the whole job's interval. Bold is the fastest or a tie."}, comp.rows, wall, implOf)
		bars.Parts = []string{"map", "reduce", "the rest"}
		for i, r := range comp.rows {
			// The phases' medians may come from different samples, and add up to more than the job's.
			if whole, mapping, reducing := r.Median(wall), 1e9*r.Median(harness.MapSec), 1e9*r.Median(harness.ReduceSec); mapping+reducing > 0 {
				fit := min(1, whole/(mapping+reducing))
				bars.Rows[i].Values = []float64{fit * mapping, fit * reducing, whole - fit*(mapping+reducing)}
			} else if r.Finished() {
				bars.Rows[i].Values = []float64{0, 0, whole}
			}
		}
		if charts = append(charts, bars); timed[0].Median(harness.MapSec) > timed[0].Median(harness.ReduceSec) {
			mapBound = append(mapBound, comp.name)
		} else {
			reduceBound = append(reduceBound, comp.name)
		}
	}
	if len(charts) == 0 {
		return nil
	}
	longer := func(phase string, names []string) string {
		if len(names) == 0 {
			return ""
		}
		return phase + " is the longer phase on " + listed(names)
	}
	text := render.Paragraph("For the fastest design, " + joined("; ", longer("map", mapBound), longer("reduce", reduceBound)) + ".")
	return append([]render.Block{text}, firstCharts(charts, 4, "workload")...)
}
