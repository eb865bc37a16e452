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
	"github.com/shufflebench/shufflebench/harness/internal/unit"
	"github.com/shufflebench/shufflebench/harness/summary"
)

func (s *study) sweeps() render.Section {
	section := render.Section{Name: "Sweeps", Title: "Sweeps"}
	for _, f := range s.swept {
		keys := distinct(f.rows[0].Case.Labels, func(l harness.Label) string { return settingName(l.Key) })
		companion := companionOf(f.axis())
		section.Blocks = append(section.Blocks,
			render.Heading(f.rows[0].Case.Workload+" by "+listed(keys)), render.Paragraph(joined(" ", f.sweepWinners(), f.sweepCost())),
			append(s.sweepCharts(f, wall), s.sweepCharts(f, companion)...),
			f.sweepExtremes(), render.Note(f.shape()+"."), f.rows.SparkTable(),
			folded("The figures of "+counted(len(f.rows), "case"),
				render.Table(f.rows.Table(slices.Compact([]harness.Unit{companion, harness.PeakBytes, harness.MapSec, harness.ReduceSec})))))
	}
	return section
}

// companionOf is the count that best explains the time along a setting.
func companionOf(key string) harness.Unit {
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

func valueOf(key string) func(summary.Row) string {
	return func(r summary.Row) string {
		if i := slices.IndexFunc(r.Case.Labels, func(l harness.Label) bool { return l.Key == key }); i >= 0 {
			return r.Case.Labels[i].Value
		}
		return ""
	}
}

func numeric(values []string) bool {
	return !slices.ContainsFunc(values, func(v string) bool { return v == "" || v[0] < '0' || v[0] > '9' })
}

// axis is the setting to draw along: a quantity if there is one, with the most values.
func (f field) axis() (key string) {
	best := 0
	for _, label := range f.rows[0].Case.Labels {
		values := distinct(f.rows, valueOf(label.Key))
		score := len(values)
		if numeric(values) {
			score += len(f.rows)
		}
		if score > best {
			key, best = label.Key, score
		}
	}
	return key
}

// sweepCharts has a line for each implementation, in a chart for each value of
// any other setting. A lone implementation gets a line for each of those values.
func (s *study) sweepCharts(f field, u harness.Unit) (charts render.Charts) {
	if !slices.ContainsFunc(f.rows, func(r summary.Row) bool { return r.Median(u) > 0 }) {
		return nil
	}
	axis := f.axis()
	along := valueOf(axis)
	steps := distinct(f.rows, along)
	rest := func(r summary.Row) []harness.Label {
		return where(r.Case.Labels, func(l harness.Label) bool { return l.Key != axis })
	}
	facet, series := func(r summary.Row) string { return spelled(rest(r)) }, implOf
	others := rest(f.rows[0])
	lone := len(distinct(f.rows, implOf)) == 1 && len(others) > 0
	if lone {
		facet, series = implOf, facet
	}
	if lone && len(others) == 1 {
		facet = func(r summary.Row) string { return implOf(r) + ", for each " + settingName(others[0].Key) }
		series = valueOf(others[0].Key)
	}
	for _, rows := range groupBy(f.rows, facet) {
		caption := chart.Caption{Title: f.rows[0].Case.Workload + ": " + unitName(u), Note: cmp.Or(facet(rows[0]), "Medians and intervals")}
		if axis != "" {
			caption.Title += " by " + settingName(axis)
		}
		if !numeric(steps) {
			rows = slices.Concat(groupBy(rows, series)...)
			charts = append(charts, s.bars(caption, rows, u, func(r summary.Row) string { return joined(", ", series(r), along(r)) }))
			continue
		}
		if missing := where(rows, func(r summary.Row) bool { return r.Status != harness.OK }); len(missing) > 0 {
			caption.Note = joined("; ", caption.Note, "no point: "+listed(distinct(missing, func(r summary.Row) string { return string(r.Status) })))
		}
		lines := linesIn(caption, u)
		lines.Axis = settingName(axis)
		for _, value := range steps {
			lines.Steps = append(lines.Steps, compact(value))
		}
		for i, members := range groupBy(rows, series) {
			line := chart.Series{Name: series(members[0]), Color: s.colors[implOf(members[0])]}
			if lone {
				line.Dash = i
			}
			for _, r := range where(members, finished) {
				line.Points = append(line.Points, pointOf(slices.Index(steps, along(r)), r.Result, u))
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

func pointOf(step int, r *harness.Result, u harness.Unit) chart.Point {
	low, high := interval(r, u)
	return chart.Point{Step: step, Value: r.Median(u), Low: low, High: high}
}

func settingOf(r summary.Row) string { return spelled(r.Case.Labels) }

// sweepWinners names the design that is most often on top, and where it is not.
func (f field) sweepWinners() string {
	top := where(f.rows, func(r summary.Row) bool { return r.Best || r.Tie })
	if len(top) == 0 || len(distinct(f.rows, implOf)) < 2 {
		return ""
	}
	leader, points := mostOnTop(top), distinct(f.rows, settingOf)
	if len(leader) == len(points) {
		return implOf(leader[0]) + " is fastest, or tied for it, at every setting."
	}
	beaten := where(top, func(r summary.Row) bool { return r.Best && !slices.Contains(distinct(leader, settingOf), settingOf(r)) })
	var others []string
	for _, rows := range groupBy(beaten, implOf) {
		others = append(others, implOf(rows[0])+" is fastest at "+listed(distinct(rows, settingOf)))
	}
	return joined("; ", fmt.Sprintf("%s is fastest, or tied for it, at %d of %d settings", implOf(leader[0]), len(leader), len(points)), joined("; ", others...)) + "."
}

// A span is one design's fastest and slowest setting.
type span struct{ best, worst summary.Row }

func (s span) factor() float64 { return s.worst.Median(wall) / s.best.Median(wall) }
func (s span) matters() bool   { return s.best.Below(s.worst.Result, wall) }

func (f field) spans() (spans []span) {
	for _, rows := range groupBy(f.rows, implOf) {
		if timed := podium(rows); len(timed) > 0 {
			spans = append(spans, span{timed[0], timed[len(timed)-1]})
		}
	}
	return spans
}

// sweepCost says what the wrong setting costs at most.
func (f field) sweepCost() string {
	var text string
	if spans := where(f.spans(), span.matters); len(spans) > 0 {
		s := slices.MaxFunc(spans, func(a, b span) int { return cmp.Compare(a.factor(), b.factor()) })
		text = fmt.Sprintf("The setting matters most to %s, which takes %s as long at %s as at %s.", implOf(s.best), render.Ratio(s.factor()), settingOf(s.worst), settingOf(s.best))
	} else if slices.ContainsFunc(f.spans(), func(s span) bool { return s.best.Result != s.worst.Result }) {
		text = "No design's time changes by more than the noise."
	}
	for _, rows := range groupBy(where(f.rows, func(r summary.Row) bool { return r.Status == harness.OutOfMemory }), implOf) {
		text = joined(" ", text, fmt.Sprintf("%s runs out of memory at %s.", implOf(rows[0]), listed(distinct(rows, settingOf))))
	}
	return text
}

func (f field) sweepExtremes() render.Table {
	t := render.Table{Columns: columns("impl", "fastest at", ">time", "slowest at", ">slower by")}
	for _, s := range f.spans() {
		cells := render.Cells(implOf(s.best), settingOf(s.best), summary.Figure(s.best.Result, wall), settingOf(s.worst), render.Ratio(s.factor()))
		if s.best.Result == s.worst.Result {
			cells = cells[:3]
		} else if !s.matters() {
			cells[4] = render.Cell{Text: "tie " + cells[4].Text, Tone: render.Faint}
		}
		t.Rows = append(t.Rows, cells)
	}
	return t
}
