package report

import (
	"fmt"
	"math"

	"github.com/shufflebench/shufflebench/harness"
	"github.com/shufflebench/shufflebench/harness/internal/render"
	"github.com/shufflebench/shufflebench/harness/internal/report/chart"
	"github.com/shufflebench/shufflebench/harness/summary"
)

// A step leads from one built-in design to the next. docs/designs.md has their parts.
type step struct {
	from, to, idea string
	// aim is the count that the idea is about.
	aim harness.Unit
}

var ladder = []step{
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

// A climb is what a step did on the workloads that measured both of its ends.
type climb struct {
	step
	cells          []chart.HeatCell // one for each contest
	pairs          [][2]*harness.Result
	rescued, lost  []string
	faster, slower int
	// moved is the pair in which the aim changed by the greatest factor.
	moved   string
	movedBy float64
}

func (s *study) climb(st step) climb {
	c := climb{step: st, cells: make([]chart.HeatCell, len(s.contests)), movedBy: math.Log(1.1)}
	for i, f := range s.contests {
		from, hasFrom := f.find(st.from)
		to, hasTo := f.find(st.to)
		switch {
		case !hasFrom || !hasTo:
		case finished(from) && finished(to):
			c.cells[i] = c.add(f.name, from.Result, to.Result)
		case finished(to) && from.Status == harness.OutOfMemory:
			c.rescued, c.cells[i] = append(c.rescued, f.name), chart.HeatCell{Text: "now fits", Shade: 1, Bold: true}
		case finished(from) && to.Status == harness.OutOfMemory:
			c.lost, c.cells[i] = append(c.lost, f.name), chart.HeatCell{Text: "OOM", Shade: -1, Bold: true}
		}
	}
	return c
}

func (c *climb) add(workload string, from, to *harness.Result) chart.HeatCell {
	pair := [2]*harness.Result{to, from}
	c.pairs = append(c.pairs, pair)
	if before, after := from.Median(c.aim), to.Median(c.aim); before > 0 && after > 0 && math.Abs(math.Log(after/before)) > c.movedBy+1e-9 {
		c.movedBy = math.Abs(math.Log(after / before))
		c.moved = fmt.Sprintf("%s %s → %s on %s", unitName(c.aim), summary.Figure(from, c.aim), summary.Figure(to, c.aim), workload)
	}
	lead := summary.RaceOf(c.to, c.from, [][2]*harness.Result{pair}).Leads[0]
	switch {
	case lead.Tie:
		return chart.HeatCell{Text: "tie"}
	case lead.Ratio > 1:
		c.faster++
	default:
		c.slower++
	}
	return chart.HeatCell{Text: render.Ratio(lead.Ratio), Shade: 1.5 * shade(lead.Ratio)}
}

func (s *study) steps() render.Section {
	section := render.Section{Name: "Steps", Title: "What each step bought"}
	heat := chart.Heat{Caption: chart.Caption{Title: "Speed-up from one design to the next", Note: "From the upper name to the lower. Above 1× is faster."}}
	for _, f := range s.contests {
		heat.Rows = append(heat.Rows, chart.HeatRow{Name: f.name})
	}
	t := render.Table{Columns: columns("step", ">speed-up", ">won–tied–lost", "the idea", "what else changed most")}
	var best climb
	bestMean := 1.0
	for _, st := range ladder {
		c := s.climb(st)
		if len(c.pairs)+len(c.rescued)+len(c.lost) == 0 {
			continue
		}
		heat.Over, heat.Columns = append(heat.Over, c.from), append(heat.Columns, c.to)
		for i, cell := range c.cells {
			heat.Rows[i].Cells = append(heat.Rows[i].Cells, cell)
		}
		mean, other := summary.RaceOf(c.to, c.from, c.pairs).Mean, c.moved
		if len(c.rescued) > 0 {
			other = joined("; ", "now finishes "+listed(c.rescued), other)
		}
		if len(c.lost) > 0 {
			other = joined("; ", "runs out of memory on "+listed(c.lost), other)
		}
		cells := render.Cells(c.from+" → "+c.to, "", fmt.Sprintf("%d–%d–%d", c.faster, len(c.pairs)-c.faster-c.slower, c.slower), c.idea, other)
		if mean > 0 && c.faster+c.slower == 0 {
			cells[1] = render.Cell{Text: "tie", Tone: render.Faint}
		} else if mean > 0 {
			cells[1].Text = render.Ratio(mean)
		}
		if t.Rows = append(t.Rows, cells); c.faster > 0 && mean > bestMean {
			best, bestMean = c, mean
		}
	}
	if len(t.Rows) == 0 {
		return section
	}
	text := "No step made jobs faster overall."
	if best.to != "" {
		text = fmt.Sprintf("The step from %s to %s bought the most time: it is %s overall, and wins on %d of %s.",
			best.from, best.to, speed(bestMean), best.faster, counted(len(best.pairs), "workload"))
	}
	section.Blocks = []render.Block{render.Paragraph(text), t,
		render.Note("A speed-up is the geometric mean over the workloads that both designs finished" + apartNote(s.contests) + "."), render.Charts{heat}}
	return section
}

func apartNote(fields []field) string {
	for _, f := range fields {
		if r := f.rows[0].Result; summary.RaceOf("", "", [][2]*harness.Result{{r, r}}).Leads[0].Apart {
			return ", leaving out " + r.Case.Workload + ", whose shape is extreme by design"
		}
	}
	return ""
}
