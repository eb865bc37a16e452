package report

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/shufflebench/shufflebench/harness"
	"github.com/shufflebench/shufflebench/harness/render"
	"github.com/shufflebench/shufflebench/harness/report/chart"
	"github.com/shufflebench/shufflebench/harness/report/page"
	"github.com/shufflebench/shufflebench/harness/summary"
)

// unitName says a unit in a title or a sentence.
func unitName(u harness.Unit) string {
	return cmp.Or(map[harness.Unit]string{
		wall: "time", harness.MapSec: "map time", harness.ReduceSec: "reduce time", harness.Files: "map output files",
		harness.BufferBytes: "write buffers", harness.PeakBytes: "peak memory", harness.PeakRSS: "peak RSS",
		harness.ShuffleBytes: "bytes shuffled", harness.RemoteBytes: "bytes over the network", harness.SpillBytes: "bytes spilled",
		harness.Requests: "fetch requests", harness.FileWrites: "file writes",
	}[u], string(u))
}

func (s *study) resources() page.Section {
	section := page.Section{Name: "Resources", Title: "Files, memory and network"}
	if len(s.contests) == 0 {
		return section
	}
	// The charts are of the largest input among those that most designs finished.
	focus := slices.MaxFunc(s.contests, func(a, b field) int {
		return cmp.Or(len(podium(a.ours()))-len(podium(b.ours())), cmp.Compare(a.rows[0].InputBytes, b.rows[0].InputBytes))
	})
	rows := where(focus.ours(), finished)
	if len(rows) == 0 {
		return section
	}
	var charts page.Charts
	var ranges page.List
	for _, u := range []harness.Unit{harness.Files, harness.PeakBytes, harness.RemoteBytes, harness.Requests} {
		sorted := ascending(rows, u)
		least, most := sorted[0], sorted[len(sorted)-1]
		if len(rows) < 2 || most.Median(u) == 0 {
			continue
		}
		charts = append(charts, s.bars(chart.Caption{Title: focus.name + ": " + unitName(u), Note: "Lower is better."}, rows, u, implOf))
		at := func(end summary.Row) string {
			figure := summary.Figure(end.Result, u)
			return fmt.Sprintf("%s (%s)", figure, listed(distinct(where(rows, func(r summary.Row) bool { return summary.Figure(r.Result, u) == figure }), implOf)))
		}
		if summary.Figure(least.Result, u) != summary.Figure(most.Result, u) {
			ranges = append(ranges, fmt.Sprintf("%s: from %s to %s.", unitName(u), at(least), at(most)))
		}
	}
	t := page.Table{Columns: columns("workload", "impl", ">files", ">buffers", ">peak", ">peak RSS", ">spilled", ">shuffled", ">remote", ">requests", ">connections")}
	for _, f := range s.contests {
		for _, r := range where(f.ours(), finished) {
			t.Rows = append(t.Rows, append(render.Cells(f.name, r.Case.Impl), figures(r, harness.Files, harness.BufferBytes, harness.PeakBytes, harness.PeakRSS,
				harness.SpillBytes, harness.ShuffleBytes, harness.RemoteBytes, harness.Requests, harness.Connections)...))
		}
	}
	if len(charts) > 0 {
		section.Blocks = []page.Block{page.Text(fmt.Sprintf("On %s (%s):", focus.name, focus.shape())), ranges, charts}
	}
	section.Blocks = append(section.Blocks, folded("Files, memory and network of "+counted(len(t.Rows), "case"), t))
	return section
}

// skew shows the workloads on which some design's reducers were uneven.
func (s *study) skew() page.Section {
	const uneven = 1.5
	section := page.Section{Name: "Skew", Title: "Reducer sizes under skew"}
	type skewed struct {
		name        string
		rows        summary.Section
		least, most summary.Row
	}
	var all []skewed
	for _, f := range s.contests {
		rows := where(f.ours(), finished)
		if sorted := ascending(rows, harness.Skew); len(rows) > 0 && sorted[len(rows)-1].Median(harness.Skew) >= uneven {
			all = append(all, skewed{f.name, rows, sorted[0], sorted[len(rows)-1]})
		}
	}
	slices.SortStableFunc(all, func(a, b skewed) int { return cmp.Compare(b.most.Median(harness.Skew), a.most.Median(harness.Skew)) })
	var charts page.Charts
	var sentences page.List
	for _, w := range all {
		least, most := w.least.Median(harness.Skew), w.most.Median(harness.Skew)
		sentence := fmt.Sprintf("On %s, the largest reducer gets %s the mean", w.name, render.Ratio(most))
		if most > 1.1*least {
			sentence += fmt.Sprintf(" under %s, and %s under %s", implOf(w.most), render.Ratio(least), implOf(w.least))
		}
		bars := s.bars(chart.Caption{Title: w.name + ": the largest reducer", Note: "Its records over the mean. The dashed line is an even split."}, w.rows, harness.Skew, implOf)
		for i, r := range w.rows {
			bars.Rows[i].Text = render.Ratio(r.Median(harness.Skew))
		}
		bars.Guide = 1
		charts, sentences = append(charts, bars), append(sentences, sentence+".")
	}
	if len(all) > 0 {
		section.Blocks = append([]page.Block{sentences}, some(charts, 2, "workload")...)
	}
	return section
}
