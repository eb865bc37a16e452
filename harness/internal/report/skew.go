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

func skewOf(r ranking.Row) float64 { return r.Median(harness.Skew) }

// skew shows the workloads on which most designs' reducers were uneven.
func (s *study) skew() []render.Block {
	const uneven = 1.5
	type skewed struct {
		comparison
		typical ranking.Row
	}
	var all []skewed
	for _, comp := range s.unswept {
		if sorted := slicex.Where(comp.ours(), ranking.Row.Finished).SortedBy(harness.Skew); len(sorted) > 0 && skewOf(sorted[len(sorted)/2]) >= uneven {
			all = append(all, skewed{comp, sorted[len(sorted)/2]})
		}
	}
	if len(all) == 0 {
		return nil
	}
	slices.SortStableFunc(all, func(a, b skewed) int { return cmp.Compare(skewOf(b.typical), skewOf(a.typical)) })
	var charts render.Charts
	t := render.Table{Columns: render.Columns("workload", ">largest over the mean", "designs that differ")}
	for _, w := range all {
		usual := skewOf(w.typical)
		unusual := slicex.Where(w.ours(), func(r ranking.Row) bool { return r.Finished() && max(skewOf(r), usual) > 1.1*min(skewOf(r), usual) })
		t.Rows = append(t.Rows, render.Cells(w.name, render.Ratio(usual), cmp.Or(listed(slicex.Distinct(unusual, func(r ranking.Row) string {
			return implOf(r) + " " + render.Ratio(skewOf(r))
		})), "none")))
		if largest := w.typical.Largest; len(largest) > 0 {
			bars := chart.Bars{Guide: float64(largest[0]) / usual, Caption: chart.Caption{
				Title: w.name + ": the fullest reducers", Note: "Records received under " + implOf(w.typical) + ". The dashed line is the mean.",
			}}
			for i, n := range largest {
				bars.Rows = append(bars.Rows, chart.Bar{Name: fmt.Sprint(i + 1), Color: s.colors[implOf(w.typical)], Values: []float64{float64(n)}, Text: render.Count(float64(n))})
			}
			charts = append(charts, bars)
		}
	}
	text := render.Paragraph(fmt.Sprintf("The most uneven workload is %s, whose largest reducer receives %s the records of the mean one.", all[0].name, t.Rows[0][1].Text))
	return append([]render.Block{text, t}, firstCharts(charts, 2, "workload")...)
}
