package report

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/shufflebench/shufflebench/harness"
	"github.com/shufflebench/shufflebench/harness/internal/render"
	"github.com/shufflebench/shufflebench/harness/internal/report/chart"
	"github.com/shufflebench/shufflebench/harness/internal/report/ranking"
	"github.com/shufflebench/shufflebench/harness/internal/slicex"
	"github.com/shufflebench/shufflebench/harness/internal/stats"
	"github.com/shufflebench/shufflebench/harness/internal/unit"
	"github.com/shufflebench/shufflebench/harness/summary"
)

func (s *study) sweeps() (blocks []render.Block) {
	for _, comp := range s.swept {
		keys := slicex.Distinct(comp.rows[0].Case.Labels, func(l harness.Label) string { return settingName(l.Key) })
		explaining := explainingUnit(comp.axis())
		blocks = append(blocks,
			render.Heading(comp.rows[0].Case.Workload+" by "+listed(keys)), render.Paragraph(joined(" ", comp.sweepWinners(), comp.sweepCost())),
			append(s.sweepCharts(comp, wall), s.sweepCharts(comp, explaining)...),
			comp.sweepExtremes(), render.Note(comp.shape()+"."), comp.rows.SparkTable(),
			details("The figures of "+render.Counted(len(comp.rows), "case"),
				comp.rows.Table(slices.Compact([]harness.Unit{explaining, harness.PeakBytes, harness.MapSec, harness.ReduceSec}))))
	}
	return blocks
}

// explainingUnit is the count that best explains the time along a setting.
func explainingUnit(key string) harness.Unit {
	switch key {
	case "reducers", "maps":
		return harness.Files
	case "memory", "memory-share", "memory-policy":
		return harness.SpillBytes
	case "compress", "combine":
		return harness.ShuffleBytes
	}
	return harness.PeakBytes
}

func settingName(key string) string {
	return cmp.Or(map[string]string{
		"distinct": "distinct keys", "compress": "codec", "combine": "combine setting", "memory": "memory budget", "rtt": "round trip",
	}[key], strings.ReplaceAll(key, "-", " "))
}

// compact writes a round count as a flag would take it: 50k.
func compact(value string) string {
	n, err := strconv.Atoi(value)
	if err != nil || n == 0 {
		return value
	}
	suffix := ""
	for _, next := range []string{"k", "M", "G"} {
		if n%1000 == 0 {
			n, suffix = n/1000, next
		}
	}
	return strconv.Itoa(n) + suffix
}

func valueOf(key string) func(ranking.Row) string {
	return func(r ranking.Row) string { return r.Label(key) }
}

func numeric(values []string) bool {
	return !slices.ContainsFunc(values, func(v string) bool { return v == "" || v[0] < '0' || v[0] > '9' })
}

// axis chooses the setting for the horizontal axis. It prefers a numeric one, and then the one with the most values.
func (comp comparison) axis() (key string) {
	best := 0
	for _, label := range comp.rows[0].Case.Labels {
		values := slicex.Distinct(comp.rows, valueOf(label.Key))
		score := len(values)
		if numeric(values) {
			score += len(comp.rows)
		}
		if score > best {
			key, best = label.Key, score
		}
	}
	return key
}

// sweepCharts has a line for each implementation, in a chart for each value of
// any other setting. If there is only one implementation, those values get the lines.
func (s *study) sweepCharts(comp comparison, u harness.Unit) (charts render.Charts) {
	if !slices.ContainsFunc(comp.rows, func(r ranking.Row) bool { return r.Median(u) > 0 }) {
		return nil
	}
	axis := comp.axis()
	along := valueOf(axis)
	steps := slicex.Distinct(comp.rows, along)
	rest := func(r ranking.Row) []harness.Label {
		return slicex.Where(r.Case.Labels, func(l harness.Label) bool { return l.Key != axis })
	}
	facet, series := func(r ranking.Row) string { return labelText(rest(r)) }, implOf
	others := rest(comp.rows[0])
	lone := len(slicex.Distinct(comp.rows, implOf)) == 1 && len(others) > 0
	if lone {
		facet, series = implOf, facet
	}
	if lone && len(others) == 1 {
		facet = func(r ranking.Row) string { return implOf(r) + ", for each " + settingName(others[0].Key) }
		series = valueOf(others[0].Key)
	}
	for _, rows := range slicex.GroupBy(comp.rows, facet) {
		caption := chart.Caption{Title: comp.rows[0].Case.Workload + ": " + unitName(u), Note: cmp.Or(facet(rows[0]), "Medians and intervals")}
		if axis != "" {
			caption.Title += " by " + settingName(axis)
		}
		if !numeric(steps) {
			rows = slices.Concat(slicex.GroupBy(rows, series)...)
			charts = append(charts, s.bars(caption, rows, u, func(r ranking.Row) string { return joined(", ", series(r), along(r)) }))
			continue
		}
		if missing := slicex.Where(rows, func(r ranking.Row) bool { return r.Status != harness.OK }); len(missing) > 0 {
			caption.Note = joined("; ", caption.Note, "no point: "+listed(slicex.Distinct(missing, func(r ranking.Row) string { return string(r.Status) })))
		}
		lines := linesIn(caption, u)
		lines.Axis = settingName(axis)
		lines.Steps = slicex.Map(steps, compact)
		for i, members := range slicex.GroupBy(rows, series) {
			line := chart.Series{Name: series(members[0]), Color: s.colors[implOf(members[0])]}
			if lone {
				line.Dash = i
			}
			for _, r := range slicex.Where(members, ranking.Row.Finished) {
				line.Points = append(line.Points, pointOf(slices.Index(steps, along(r)), r, u))
			}
			lines.Series = append(lines.Series, line)
		}
		charts = append(charts, lines)
	}
	return charts
}

func linesIn(caption chart.Caption, u harness.Unit) chart.Lines {
	return chart.Lines{Caption: caption, Binary: strings.HasSuffix(string(u), "-bytes"), Format: func(v float64) string {
		// A tick is round, and needs none of the zeros that pad a figure to three digits.
		number, unit, _ := strings.Cut(unit.Format(v, u), " ")
		if strings.Contains(number, ".") && unit != "" {
			number = strings.TrimSuffix(strings.TrimRight(number, "0"), ".")
		}
		return joined(" ", number, unit)
	}}
}

func pointOf(step int, r ranking.Row, u harness.Unit) chart.Point {
	low, high := stats.MedianInterval(r.Values(u))
	return chart.Point{Step: step, Value: r.Median(u), Low: low, High: high}
}

func settingOf(r ranking.Row) string { return labelText(r.Case.Labels) }

// sweepWinners names the design that is most often fastest or tied, and says where another is faster.
func (comp comparison) sweepWinners() string {
	top := slicex.Where(comp.rows, ranking.Row.BestOrTied)
	if len(top) == 0 || hasTooFewSamples(comp.rows) || len(slicex.Distinct(comp.rows, implOf)) < 2 {
		return ""
	}
	leader, points := mostOftenFastest(top), slicex.Distinct(comp.rows, settingOf)
	if len(leader) == len(points) {
		return implOf(leader[0]) + " is fastest, or tied for it, at every setting."
	}
	beaten := slicex.Where(top, func(r ranking.Row) bool {
		return r.Best && !slices.Contains(slicex.Distinct(leader, settingOf), settingOf(r))
	})
	var others []string
	for _, rows := range slicex.GroupBy(beaten, implOf) {
		others = append(others, implOf(rows[0])+" is fastest at "+listed(slicex.Distinct(rows, settingOf)))
	}
	return joined("; ", fmt.Sprintf("%s is fastest, or tied for it, at %d of %d settings", implOf(leader[0]), len(leader), len(points)), joined("; ", others...)) + "."
}

// extremes holds one design's fastest and slowest setting, and how they compare.
type extremes struct {
	best, worst ranking.Row
	summary.Speedup
}

func (comp comparison) extremes() (all []extremes) {
	for _, rows := range slicex.GroupBy(comp.rows, implOf) {
		if timed := ranking.Section(rows).FastestFirst(); len(timed) > 0 {
			best, worst := timed[0], timed[len(timed)-1]
			all = append(all, extremes{best, worst, summary.Compare(best.Result, worst.Result)})
		}
	}
	return all
}

// sweepCost says what the wrong setting costs at most.
func (comp comparison) sweepCost() string {
	var text string
	all := slicex.Where(comp.extremes(), func(e extremes) bool { return e.best != e.worst })
	if differing := slicex.Where(all, func(e extremes) bool { return !e.Tie && !e.TooFewSamples }); len(differing) > 0 {
		e := slices.MaxFunc(differing, func(a, b extremes) int { return cmp.Compare(a.Ratio, b.Ratio) })
		text = fmt.Sprintf("The setting matters most to %s, which takes %s as long at %s as at %s.", implOf(e.best), render.Ratio(e.Ratio), settingOf(e.worst), settingOf(e.best))
	} else if slices.ContainsFunc(all, func(e extremes) bool { return e.TooFewSamples }) {
		text = "There are too few samples to tell whether the setting matters."
	} else if len(all) > 0 {
		text = "No design's time changes by more than the noise."
	}
	for _, rows := range slicex.GroupBy(slicex.Where(comp.rows, func(r ranking.Row) bool { return r.Status == harness.OutOfMemory }), implOf) {
		text = joined(" ", text, fmt.Sprintf("%s runs out of memory at %s.", implOf(rows[0]), listed(slicex.Distinct(rows, settingOf))))
	}
	return text
}

func (comp comparison) sweepExtremes() render.Table {
	t := render.Table{Columns: render.Columns("impl", "fastest at", ">time", "slowest at", ">slower by")}
	for _, e := range comp.extremes() {
		cells := render.Cells(implOf(e.best), settingOf(e.best), e.best.Figure(wall), settingOf(e.worst), speedupText(e.Speedup))
		if e.best == e.worst {
			cells = cells[:3]
		} else if e.Tie {
			cells[4].Tone = render.Faint
		}
		t.Rows = append(t.Rows, cells)
	}
	return t
}
