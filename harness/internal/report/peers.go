package report

import (
	"cmp"
	"maps"
	"slices"

	"github.com/shufflebench/shufflebench/harness"
	"github.com/shufflebench/shufflebench/harness/internal/peer"
	"github.com/shufflebench/shufflebench/harness/internal/render"
	"github.com/shufflebench/shufflebench/harness/internal/report/chart"
	"github.com/shufflebench/shufflebench/harness/internal/slicex"
	"github.com/shufflebench/shufflebench/harness/summary"
)

func isWithFloor(c summary.Comparison) bool { return peer.IsFloor(c.Against) }

func peerName(c summary.Comparison) string {
	return withGroup(cmp.Or(map[string]string{peer.Spark: "Spark", peer.DuckDB: "DuckDB"}[c.Against], c.Against), c.Group)
}

func (s *study) peers() (blocks []render.Block) {
	if all := slicex.Where(s.againstPeers, func(c summary.Comparison) bool { return !isWithFloor(c) }); len(all) > 0 {
		var charts render.Charts
		var tables []render.Block
		for _, c := range all {
			charts = append(charts, s.speedupChart(c))
			tables = append(tables, render.Heading(c.Impl+" against "+peerName(c)), comparisonTable(c))
		}
		blocks = []render.Block{speedupTable(all), render.Note(speedupNote(all)), charts, details("The times of each comparison", tables...)}
		if settings := s.peerSettings(); len(settings.Rows) > 0 {
			blocks = append(blocks, details("How the peers were set up", settings))
		}
	}
	if floors := slicex.Where(s.againstPeers, isWithFloor); len(floors) > 0 {
		blocks = append(blocks, render.Heading("How far from the machine's limits"), floorTable(floors))
	}
	return blocks
}

func (s *study) speedupChart(c summary.Comparison) chart.Bars {
	bars := chart.Bars{Guide: 1, Caption: chart.Caption{
		Title: c.Impl + " against " + peerName(c),
		Note:  "The peer's time over ours. Past the dashed line, " + c.Impl + " is faster.",
	}}
	for _, speedup := range c.Speedups {
		bar := chart.Bar{Name: speedupName(c, speedup), Color: s.colors[c.Against], Text: speedupText(speedup)}
		switch {
		case speedup.Ours == 0:
			bar.Text = c.Impl + " did not finish"
		case speedup.Theirs == 0:
			bar.Text = c.Against + " did not finish"
		case speedup.Excluded: // its bar would dwarf the others
			bar.Text += ", not in the mean"
		default:
			bar.Values = []float64{speedup.Ratio}
		}
		bars.Rows = append(bars.Rows, bar)
	}
	return bars
}

func floorTable(all []summary.Comparison) render.Table {
	t := render.Table{Columns: render.Columns("limit", "its job", "workload", ">limit's time", ">"+all[0].Impl, ">over the limit")}
	for _, c := range all {
		floor, _ := peer.Find(c.Against)
		for _, s := range c.Speedups {
			cells := render.Cells(peerName(c), floor.Summary, speedupName(c, s), "no time")
			if s.Ratio > 0 {
				cells = append(cells[:3], render.Cells(render.Duration(s.Theirs), render.Duration(s.Ours), render.Ratio(1/s.Ratio))...)
			}
			t.Rows = append(t.Rows, cells)
		}
	}
	return t
}

func (s *study) peerSettings() render.Table {
	t := render.Table{Columns: render.Columns("peer", "setting", "value", "on")}
	var all []*harness.Result
	for _, source := range s.sources {
		all = append(all, slicex.Where(source.run.Results, func(r *harness.Result) bool { return len(r.Settings) > 0 })...)
	}
	for _, results := range slicex.GroupBy(all, func(r *harness.Result) string { return r.Case.Impl }) {
		union := map[string]string{}
		for _, r := range results {
			maps.Copy(union, r.Settings)
		}
		for _, key := range slices.Sorted(maps.Keys(union)) {
			for _, alike := range slicex.GroupBy(results, func(r *harness.Result) string { return r.Settings[key] }) {
				if value := alike[0].Settings[key]; value != "" {
					t.Rows = append(t.Rows, render.Cells(results[0].Case.Impl, key, value, casesAmong(alike, results)))
				}
			}
		}
	}
	return t
}

// casesAmong names some of a peer's cases: by group where it has them all, and else by workload.
func casesAmong(some, all []*harness.Result) string {
	if len(some) == len(all) {
		return "all"
	}
	var names []string
	for _, members := range slicex.GroupBy(some, func(r *harness.Result) string { return r.Case.Group }) {
		group, workloads := members[0].Case.Group, ""
		if group == "" || len(members) < len(slicex.Where(all, func(r *harness.Result) bool { return r.Case.Group == group })) {
			workloads = joined(", ", slicex.Distinct(members, func(r *harness.Result) string { return r.Case.Workload })...)
		}
		names = append(names, joined(": ", group, workloads))
	}
	return joined("; ", names...)
}
