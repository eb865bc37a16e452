package report

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/shufflebench/shufflebench/harness"
	"github.com/shufflebench/shufflebench/harness/internal/render"
	"github.com/shufflebench/shufflebench/harness/internal/report/chart"
	"github.com/shufflebench/shufflebench/harness/internal/report/ranking"
	"github.com/shufflebench/shufflebench/harness/internal/slicex"
)

// unitName is what a title or a sentence calls a unit.
func unitName(u harness.Unit) string {
	return cmp.Or(map[harness.Unit]string{
		wall: "time", harness.MapSec: "map time", harness.ReduceSec: "reduce time", harness.Files: "map output files",
		harness.BufferBytes: "write buffers", harness.PeakBytes: "peak memory", harness.PeakRSS: "peak RSS",
		harness.ShuffleBytes: "bytes shuffled", harness.RemoteBytes: "bytes over the network", harness.SpillBytes: "bytes spilled",
		harness.Requests: "fetch requests", harness.FileWrites: "file writes",
	}[u], string(u))
}

func (s *study) resources() (blocks []render.Block) {
	if len(s.unswept) == 0 {
		return nil
	}
	// The charts are of the largest input among those that most designs finished.
	focus := slices.MaxFunc(s.unswept, func(a, b comparison) int {
		return cmp.Or(len(a.ours().FastestFirst())-len(b.ours().FastestFirst()), cmp.Compare(a.rows[0].InputBytes, b.rows[0].InputBytes))
	})
	rows := slicex.Where(focus.ours(), ranking.Row.Finished)
	if len(rows) == 0 {
		return nil
	}
	var charts render.Charts
	var ranges render.List
	for _, u := range []harness.Unit{harness.Files, harness.PeakBytes, harness.RemoteBytes, harness.Requests} {
		sorted := rows.SortedBy(u)
		least, most := sorted[0], sorted[len(sorted)-1]
		if len(rows) < 2 || most.Median(u) == 0 {
			continue
		}
		charts = append(charts, s.bars(chart.Caption{Title: focus.name + ": " + unitName(u), Note: "Lower is better."}, rows, u, implOf))
		at := func(end ranking.Row) string {
			figure := end.Figure(u)
			return fmt.Sprintf("%s (%s)", figure, listed(slicex.Distinct(slicex.Where(rows, func(r ranking.Row) bool { return r.Figure(u) == figure }), implOf)))
		}
		if least.Figure(u) != most.Figure(u) {
			ranges = append(ranges, fmt.Sprintf("%s: from %s to %s.", unitName(u), at(least), at(most)))
		}
	}
	units := []harness.Unit{
		harness.Files, harness.BufferBytes, harness.PeakBytes, harness.PeakRSS, harness.SpillBytes,
		harness.ShuffleBytes, harness.RemoteBytes, harness.Requests, harness.Connections,
	}
	t := unitTable(units, "workload", "impl")
	for _, comp := range s.unswept {
		for _, r := range slicex.Where(comp.ours(), ranking.Row.Finished) {
			t.Rows = append(t.Rows, append(render.Cells(comp.name, r.Case.Impl), figures(r, units)...))
		}
	}
	if len(charts) > 0 {
		blocks = []render.Block{render.Paragraph(fmt.Sprintf("On %s (%s):", focus.name, focus.shape())), ranges, charts}
	}
	return append(blocks, details("Files, memory and network of "+render.Counted(len(t.Rows), "case"), t))
}
