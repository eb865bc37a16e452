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
	"github.com/shufflebench/shufflebench/harness/summary"
	"github.com/shufflebench/shufflebench/workloads"
)

const (
	// maxCharts bounds a section's charts. Its tables are always whole.
	maxCharts = 300
	// leastStep keeps a change that is sure, but small, from counting as a step.
	leastStep = 1.05
)

// A benchmark is one case in one source, of either kind.
type benchmark struct {
	*harness.Result
	// id is the same in two sources only for the same job on the same input.
	id string
	// A history draws it in the chart of this title, as the line of its implementation.
	name, chart, job string
	source           int
}

func (b benchmark) timed() bool { return b.Median(wall) > 0 }

func (s Source) benchmarks() []benchmark {
	if s.run == nil {
		return s.plain
	}
	var all []benchmark
	for _, r := range s.run.Results {
		// The digest stands for the input, wherever its files were. Overlap is a habit of some designs.
		c := r.Case
		c.Impl, c.Input, c.Overlap = "", workloads.Spec{}, false
		job, _ := json.Marshal(c) // it was read from JSON
		b := benchmark{Result: r, name: r.Case.String(), job: string(job) + r.InputDigest, chart: joined(" ", c.Workload, spelled(c.Labels))}
		if b.id = fmt.Sprint(b.job, r.Case.Impl, r.Case.Overlap); c.Group != "" {
			b.chart += " (" + c.Group + ")"
		}
		if r.Status != harness.NotRun {
			all = append(all, b)
		}
	}
	return all
}

func allBenchmarks(sources []Source) (all []benchmark) {
	for i, s := range sources {
		for _, b := range s.benchmarks() {
			b.source, b.job = i, cmp.Or(b.job, b.id)
			all = append(all, b)
		}
	}
	return all
}

// A shift is a step in a case's history.
type shift struct {
	before, after benchmark
	change        float64
}

// history follows each case that one machine measured more than once.
func history(sources []Source, colors map[string]string) render.Section {
	section := render.Section{Name: "History", Title: "History"}
	var stepped, steady render.Charts
	var shifts []shift
	cases := 0
	for _, job := range groupBy(allBenchmarks(sources), func(b benchmark) string { return b.job }) {
		tracks := where(groupBy(job, func(b benchmark) string { return b.id }), func(track []benchmark) bool {
			return len(where(track, benchmark.timed)) > 1
		})
		if len(tracks) == 0 {
			continue
		}
		lines, found := historyChart(sources, tracks, colors)
		if cases, shifts = cases+len(tracks), append(shifts, found...); len(found) > 0 {
			stepped = append(stepped, lines)
		} else {
			steady = append(steady, lines)
		}
	}
	if cases == 0 {
		return section
	}
	slices.SortStableFunc(shifts, func(a, b shift) int {
		return cmp.Compare(math.Abs(math.Log1p(b.change)), math.Abs(math.Log1p(a.change)))
	})
	t := render.Table{Columns: columns("case", "from", "to", ">before", ">after", ">change")}
	for _, s := range shifts {
		cells := render.Cells(s.after.name, sources[s.before.source].version(), sources[s.after.source].version(),
			summary.Figure(s.before.Result, wall), summary.Figure(s.after.Result, wall), render.Percent(s.change))
		if cells[5].Tone = render.Good; s.change > 0 {
			cells[5].Tone = render.Bad
		}
		t.Rows = append(t.Rows, cells)
	}
	text := fmt.Sprintf("The history of %s has %s.", counted(cases, "case"), counted(len(shifts), "step"))
	if len(shifts) > 0 {
		text += fmt.Sprintf(" The largest is %s in the time of %s, at %s.", t.Rows[0][5].Text, t.Rows[0][0].Text, t.Rows[0][2].Text)
	}
	note := "A step is a change from one run to the next of over 5%, and beyond the noise within the runs. A machine also drifts between runs: confirm a step with bench gate."
	charts := slices.Concat(stepped, steady)
	if len(charts) > maxCharts {
		note += fmt.Sprintf(" Only %d of %d charts are drawn, those with a step first.", maxCharts, len(charts))
		charts = charts[:maxCharts]
	}
	section.Blocks = append([]render.Block{render.Paragraph(text), render.Note(note)}, some(charts, 4, "chart")...)
	if len(shifts) > 12 {
		section.Blocks = append(section.Blocks, folded("All "+counted(len(shifts), "step"), t))
	} else {
		section.Blocks = append(section.Blocks, t)
	}
	return section
}

func historyChart(sources []Source, tracks [][]benchmark, colors map[string]string) (chart.Lines, []shift) {
	var measured []int
	for _, b := range slices.Concat(tracks...) {
		measured = append(measured, b.source)
	}
	slices.Sort(measured)
	measured = slices.Compact(measured)
	lines := linesIn(chart.Caption{Title: tracks[0][0].chart + ": history", Note: "Median time. A ring marks a step."}, wall)
	lines.Axis = "oldest first"
	for _, i := range measured {
		lines.Steps = append(lines.Steps, sources[i].version())
	}
	var shifts []shift
	for _, track := range tracks {
		track = where(track, benchmark.timed)
		line := chart.Series{Name: track[0].Case.Impl, Color: cmp.Or(colors[track[0].Case.Impl], accent)}
		for i, b := range track {
			step, _ := slices.BinarySearch(measured, b.source)
			point := pointOf(step, b.Result, wall)
			if before := track[max(i-1, 0)]; isStep(before.Result, b.Result) || isStep(b.Result, before.Result) {
				s := shift{before, b, b.Median(wall)/before.Median(wall) - 1}
				shifts, point.Mark = append(shifts, s), fmt.Sprintf("%+.0f%%", 100*s.change)
			}
			line.Points = append(line.Points, point)
		}
		lines.Series = append(lines.Series, line)
	}
	return lines, shifts
}

func isStep(faster, slower *harness.Result) bool {
	return slower.Median(wall) > leastStep*faster.Median(wall) && faster.Below(slower, wall)
}
