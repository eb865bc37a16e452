package report

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"slices"

	"github.com/shufflebench/shufflebench/harness"
	"github.com/shufflebench/shufflebench/harness/internal/render"
	"github.com/shufflebench/shufflebench/harness/internal/report/chart"
	"github.com/shufflebench/shufflebench/harness/internal/report/ranking"
	"github.com/shufflebench/shufflebench/harness/internal/slicex"
	"github.com/shufflebench/shufflebench/harness/internal/stats"
	"github.com/shufflebench/shufflebench/harness/summary"
	"github.com/shufflebench/shufflebench/workloads"
)

const (
	// maxCharts bounds a section's charts. Its tables are always whole.
	maxCharts = 300
	// leastStep is the smallest factor that counts as a step, however real the change is.
	leastStep = 1.05
)

// A benchmark is one case of bench run, or one benchmark of go test, in one source.
type benchmark struct {
	ranking.Row
	// id is the same in two sources only for the same job on the same input.
	id string
	// job is the id without the implementation. A history has a chart for each job, titled chart.
	name, chart, job string
	source           int // an index into the machine's sources
}

func benchmarksOf(run *harness.Run) (all []benchmark) {
	for _, r := range run.Results {
		// The digest stands for the input, wherever its files were. Overlap is left out of the
		// job since some designs have it by default, and they belong in the same chart.
		c := r.Case
		c.Impl, c.Input, c.Overlap = "", workloads.Spec{}, false
		job, _ := json.Marshal(c) // it was read from JSON
		b := benchmark{Row: ranking.Row{Result: r}, name: r.Case.String(), job: string(job) + r.InputDigest}
		b.id, b.chart = fmt.Sprint(b.job, r.Case.Impl, r.Case.Overlap), withGroup(joined(" ", c.Workload, labelText(c.Labels)), c.Group)
		if r.Status != harness.NotRun {
			all = append(all, b)
		}
	}
	return all
}

func allBenchmarks(sources []Source) (all []benchmark) {
	for i, s := range sources {
		for _, b := range s.benchmarks {
			b.source = i
			all = append(all, b)
		}
	}
	return all
}

// A timeStep is a real change in a case's time from one source to the next.
type timeStep struct {
	before, after benchmark
	change        float64
}

// history follows each case that one machine measured more than once.
func history(sources []Source, colors map[string]string) (blocks []render.Block) {
	var stepped, steady render.Charts
	var steps []timeStep
	cases, undecided := 0, 0
	for _, job := range slicex.GroupBy(allBenchmarks(sources), func(b benchmark) string { return b.job }) {
		histories := slicex.Where(slicex.GroupBy(job, func(b benchmark) string { return b.id }), func(series []benchmark) bool {
			return len(slicex.Where(series, benchmark.Finished)) > 1
		})
		if len(histories) == 0 {
			continue
		}
		undecided += len(slicex.Where(histories, func(series []benchmark) bool {
			return slices.ContainsFunc(series, func(b benchmark) bool { return b.Finished() && len(b.Values(wall)) < stats.FewestSamples })
		}))
		lines, found := historyChart(sources, histories, colors)
		if cases, steps = cases+len(histories), append(steps, found...); len(found) > 0 {
			stepped = append(stepped, lines)
		} else {
			steady = append(steady, lines)
		}
	}
	if cases == 0 {
		return nil
	}
	slices.SortStableFunc(steps, func(a, b timeStep) int {
		return cmp.Compare(math.Abs(math.Log1p(b.change)), math.Abs(math.Log1p(a.change)))
	})
	t := render.Table{Columns: render.Columns("case", "from", "to", ">before", ">after", ">change")}
	for _, s := range steps {
		cells := render.Cells(s.after.name, sources[s.before.source].version(), sources[s.after.source].version(),
			s.before.Figure(wall), s.after.Figure(wall), render.Percent(s.change))
		if cells[5].Tone = render.Good; s.change > 0 {
			cells[5].Tone = render.Bad
		}
		t.Rows = append(t.Rows, cells)
	}
	text := fmt.Sprintf("The history of %s has %s.", render.Counted(cases, "case"), render.Counted(len(steps), "step"))
	if len(steps) > 0 {
		text += fmt.Sprintf(" The largest is %s in the time of %s, at %s.", t.Rows[0][5].Text, t.Rows[0][0].Text, t.Rows[0][2].Text)
	}
	if undecided > 0 {
		text += fmt.Sprintf(" For %s, a run has too few samples to tell a step from noise: that takes %d.", render.Counted(undecided, "case"), stats.FewestSamples)
	}
	note := "A step is a change from one run to the next of over 5%, and beyond the noise within the runs. A machine also drifts between runs: confirm a step with bench gate."
	charts := slices.Concat(stepped, steady)
	if len(charts) > maxCharts {
		note += fmt.Sprintf(" Only %d of %d charts are drawn, those with a step first.", maxCharts, len(charts))
		charts = charts[:maxCharts]
	}
	blocks = append([]render.Block{render.Paragraph(text), render.Note(note)}, firstCharts(charts, 4, "chart")...)
	if len(steps) > 12 {
		return append(blocks, details("All "+render.Counted(len(steps), "step"), t))
	}
	return append(blocks, t)
}

func historyChart(sources []Source, histories [][]benchmark, colors map[string]string) (chart.Lines, []timeStep) {
	measured := slicex.Distinct(slices.Concat(histories...), func(b benchmark) int { return b.source })
	slices.Sort(measured)
	lines := linesIn(chart.Caption{Title: histories[0][0].chart + ": history", Note: "Median time. A ring marks a step."}, wall)
	lines.Axis = "oldest first"
	lines.Steps = slicex.Map(measured, func(i int) string { return sources[i].version() })
	var steps []timeStep
	for _, series := range histories {
		series = slicex.Where(series, benchmark.Finished)
		line := chart.Series{Name: series[0].Case.Impl, Color: cmp.Or(colors[series[0].Case.Impl], accent)}
		for i, b := range series {
			step, _ := slices.BinarySearch(measured, b.source)
			point := pointOf(step, b.Row, wall)
			if before := series[max(i-1, 0)]; isStep(summary.Compare(before.Result, b.Result)) {
				s := timeStep{before, b, b.Median(wall)/before.Median(wall) - 1}
				steps, point.Mark = append(steps, s), fmt.Sprintf("%+.0f%%", 100*s.change)
			}
			line.Points = append(line.Points, point)
		}
		lines.Series = append(lines.Series, line)
	}
	return lines, steps
}

func isStep(s summary.Speedup) bool {
	return max(s.Ratio, 1/s.Ratio) > leastStep && !s.Tie && !s.TooFewSamples
}
