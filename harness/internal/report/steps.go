package report

import (
	"fmt"

	"github.com/shufflebench/shufflebench/harness"
	"github.com/shufflebench/shufflebench/harness/internal/render"
	"github.com/shufflebench/shufflebench/harness/internal/report/chart"
	"github.com/shufflebench/shufflebench/harness/internal/report/ranking"
	"github.com/shufflebench/shufflebench/harness/internal/slicex"
	"github.com/shufflebench/shufflebench/harness/summary"
)

// A step leads from one built-in design to the next. docs/designs.md has their parts.
type step struct {
	from, to, idea string
	// counter is the unit that the idea is meant to change.
	counter harness.Unit
}

var designSteps = []step{
	{"buffered", "hash", "stream records to files", harness.PeakBytes},
	{"hash", "consolidated", "share files between maps", harness.Files},
	{"consolidated", "nio", "fetch in a readiness loop", harness.Connections},
	{"nio", "netty", "multiplex, with zero copy", harness.Requests},
	{"netty", "extsort", "spill when the table is full", harness.PeakBytes},
	{"extsort", "sort", "write one file per map", harness.Files},
	{"sort", "hadoop", "sort blocks, then merge", harness.PeakBytes},
	{"sort", "push", "merge blocks at the reducer", harness.Requests},
	{"sort", "tuned", "redesign all three parts", harness.PeakBytes},
}

// A stepResult is what a step did on the workloads that measured both of its designs.
type stepResult struct {
	step
	cells    []chart.HeatCell // one for each unswept workload
	speedups []summary.Speedup
	// These name the workloads that only the later design, or only the earlier one, had the memory for.
	onlyTo, onlyFrom []string
	// change describes the workload on which the counter changed by the greatest factor.
	change       string
	changeFactor float64
}

func (s *study) resultOf(st step) stepResult {
	r := stepResult{step: st, cells: make([]chart.HeatCell, len(s.unswept)), changeFactor: 1.1}
	for i, comp := range s.unswept {
		from, hasFrom := comp.find(st.from)
		to, hasTo := comp.find(st.to)
		switch {
		case !hasFrom || !hasTo:
		case from.Finished() && to.Finished():
			r.cells[i] = r.add(comp.name, from, to)
		case to.Finished() && from.Status == harness.OutOfMemory:
			r.onlyTo, r.cells[i] = append(r.onlyTo, comp.name), chart.HeatCell{Text: "now fits", Shade: 1, Bold: true}
		case from.Finished() && to.Status == harness.OutOfMemory:
			r.onlyFrom, r.cells[i] = append(r.onlyFrom, comp.name), chart.HeatCell{Text: "OOM", Shade: -1, Bold: true}
		}
	}
	return r
}

func (r *stepResult) add(workload string, from, to ranking.Row) chart.HeatCell {
	before, after := from.Median(r.counter), to.Median(r.counter)
	if factor := max(before, after) / min(before, after); before > 0 && after > 0 && factor > r.changeFactor+1e-9 {
		r.changeFactor = factor
		r.change = fmt.Sprintf("%s %s → %s on %s", unitName(r.counter), from.Figure(r.counter), to.Figure(r.counter), workload)
	}
	speedup := summary.Compare(to.Result, from.Result)
	r.speedups = append(r.speedups, speedup)
	switch {
	case speedup.Tie:
		return chart.HeatCell{Text: "tie"}
	case speedup.TooFewSamples:
		return chart.HeatCell{Text: speedupText(speedup)}
	}
	return chart.HeatCell{Text: speedupText(speedup), Shade: 1.5 * shade(speedup.Ratio)}
}

func (r stepResult) row() []render.Cell {
	other := r.change
	if len(r.onlyTo) > 0 {
		other = joined("; ", "now finishes "+listed(r.onlyTo), other)
	}
	if len(r.onlyFrom) > 0 {
		other = joined("; ", "runs out of memory on "+listed(r.onlyFrom), other)
	}
	t := tallyOf(r.speedups)
	cells := render.Cells(r.from+" → "+r.to, "", t.String(), r.idea, other)
	if mean := summary.Mean(r.speedups); mean > 0 && t.allTied() {
		cells[1] = render.Cell{Text: "tie", Tone: render.Faint}
	} else if mean > 0 {
		cells[1].Text = render.Ratio(mean)
	}
	return cells
}

func (s *study) steps() []render.Block {
	heat := chart.Heat{Caption: chart.Caption{Title: "Speed-up from one design to the next", Note: "From the upper name to the lower. Above 1× is faster."}}
	heat.Rows = slicex.Map(s.unswept, func(comp comparison) chart.HeatRow { return chart.HeatRow{Name: comp.name} })
	t := render.Table{Columns: render.Columns("step", ">speed-up", ">won–tied–lost", "the idea", "what else changed most")}
	text, bestMean := "No step made jobs faster overall.", 1.0
	if hasTooFewSamples(s.unsweptRows) {
		text = "There are too few samples to tell whether a step made jobs faster."
	}
	for _, st := range designSteps {
		r := s.resultOf(st)
		if len(r.speedups)+len(r.onlyTo)+len(r.onlyFrom) == 0 {
			continue
		}
		t.Rows = append(t.Rows, r.row())
		heat.Over, heat.Columns = append(heat.Over, r.from), append(heat.Columns, r.to)
		for i, cell := range r.cells {
			heat.Rows[i].Cells = append(heat.Rows[i].Cells, cell)
		}
		if won, mean := tallyOf(r.speedups).won, summary.Mean(r.speedups); won > 0 && mean > bestMean {
			bestMean = mean
			text = fmt.Sprintf("The step from %s to %s bought the most time: it is %s overall, and wins on %d of %s.",
				r.from, r.to, speedText(mean), won, render.Counted(len(r.speedups), "workload"))
		}
	}
	if len(t.Rows) == 0 {
		return nil
	}
	note := render.Note("A speed-up is the geometric mean over the workloads that both designs finished" + s.excludedNote() + ".")
	return []render.Block{render.Paragraph(text), t, note, render.Charts{heat}}
}

// excludedNote ends a sentence about means, if they leave out one of the workloads.
func (s *study) excludedNote() string {
	for _, comp := range s.unswept {
		if r := comp.rows[0].Result; summary.Compare(r, r).Excluded {
			return ", leaving out " + r.Case.Workload + ", whose shape is extreme by design"
		}
	}
	return ""
}
