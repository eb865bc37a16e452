package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/shufflebench/shufflebench/harness"
	"github.com/shufflebench/shufflebench/harness/render"
	"github.com/shufflebench/shufflebench/harness/report/chart"
	"github.com/shufflebench/shufflebench/harness/report/page"
	"github.com/shufflebench/shufflebench/harness/summary"
)

func (s *study) sweeps() page.Section {
	section := page.Section{Name: "Sweeps", Title: "Sweeps"}
	for _, f := range s.swept {
		keys := distinct(f.rows[0].Case.Labels, func(l harness.Label) string { return l.Key })
		companion := companionOf(f.axis())
		section.Blocks = append(section.Blocks,
			page.Heading(f.rows[0].Case.Workload+" by "+listed(keys)), f.sweepFindings(), page.Note(f.shape()+"."),
			append(s.sweepCharts(f, wall), s.sweepCharts(f, companion)...),
			page.Table(f.rows.SparkTable()),
			folded("The figures of "+counted(len(f.rows), "case"),
				page.Table(f.rows.Table(slices.Compact([]harness.Unit{companion, harness.PeakBytes, harness.MapSec, harness.ReduceSec})))))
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
func (s *study) sweepCharts(f field, u harness.Unit) (charts page.Charts) {
	if !slices.ContainsFunc(f.rows, func(r summary.Row) bool { return r.Median(u) > 0 }) {
		return nil
	}
	axis := f.axis()
	along := valueOf(axis)
	steps := distinct(f.rows, along)
	rest := func(r summary.Row) string {
		return spelled(where(r.Case.Labels, func(l harness.Label) bool { return l.Key != axis }))
	}
	facet, series := rest, implOf
	lone := len(distinct(f.rows, implOf)) == 1 && rest(f.rows[0]) != ""
	if lone {
		facet, series = implOf, rest
	}
	for _, rows := range groupBy(f.rows, facet) {
		caption := chart.Caption{Title: f.rows[0].Case.Workload + ": " + unitName(u), Note: facet(rows[0])}
		if axis != "" {
			caption.Title += " by " + axis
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
		lines.Axis, lines.Steps = axis, steps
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
		number, unit, _ := strings.Cut(summary.Format(v, u), " ")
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

// sweepFindings says who won where, and how much the setting matters to each.
func (f field) sweepFindings() (sentences page.List) {
	impls := groupBy(f.rows, implOf)
	if len(impls) > 1 {
		winner := func(rows []summary.Row) string {
			return listed(distinct(where(rows, func(r summary.Row) bool { return r.Best || r.Tie }), implOf))
		}
		points := groupBy(f.rows, settingOf)
		var wins []string
		for _, won := range groupBy(where(points, func(rows []summary.Row) bool { return winner(rows) != "" }), winner) {
			at := "at " + listed(distinct(slices.Concat(won...), settingOf))
			if len(won) == len(points) {
				at = "throughout"
			}
			if slices.ContainsFunc(won[0], func(r summary.Row) bool { return r.Tie }) {
				at = "tie " + at
			}
			wins = append(wins, winner(won[0])+" "+at)
		}
		if len(wins) > 0 {
			sentences = append(sentences, "Fastest: "+strings.Join(wins, "; ")+".")
		}
	}
	var unmoved []string
	for _, rows := range impls {
		name, timed := implOf(rows[0]), podium(rows)
		var parts []string
		if len(timed) > 1 {
			if best, worst := timed[0], timed[len(timed)-1]; best.Below(worst.Result, wall) {
				close := where(timed, func(r summary.Row) bool { return !best.Below(r.Result, wall) })
				at := settingOf(best) + " (" + summary.Figure(best.Result, wall) + ")"
				if len(close) > 1 {
					at += ", tied with " + listed(distinct(close[1:], settingOf)) + ","
				}
				parts = append(parts, fmt.Sprintf("does best at %s and takes %s as long at %s", at, render.Ratio(worst.Median(wall)/best.Median(wall)), settingOf(worst)))
			}
		}
		if starved := where(rows, func(r summary.Row) bool { return r.Status == harness.OutOfMemory }); len(starved) > 0 {
			parts = append(parts, "runs out of memory at "+listed(distinct(starved, settingOf)))
		}
		if len(parts) > 0 {
			sentences = append(sentences, name+" "+strings.Join(parts, "; it ")+".")
		} else if len(timed) > 1 {
			unmoved = append(unmoved, name)
		}
	}
	if len(unmoved) > 0 {
		sentences = append(sentences, "The setting makes no difference beyond the noise to "+listed(unmoved)+".")
	}
	return sentences
}

func (s *study) held() int {
	return len(where(s.judged, func(c claim) bool { return c.Outcome == summary.Held }))
}

func (s *study) claims() page.Section {
	section := page.Section{Name: "Claims", Title: "The claims, tested"}
	if len(s.judged) == 0 {
		return section
	}
	section.Blocks = []page.Block{page.Text(fmt.Sprintf("%d of %s held. Open one for its evidence.", s.held(), counted(len(s.judged), "claim")))}
	for _, c := range s.judged {
		fold := page.Fold{Badge: render.Cell{Text: string(c.Outcome), Tone: render.Warn}, Summary: strings.TrimPrefix(c.Group, "claim") + ". " + c.Statement}
		if c.Outcome == summary.Held {
			fold.Badge.Tone = render.Good
		}
		fold.Blocks = []page.Block{page.Text("The evidence: " + c.Reason + ".")}
		for _, f := range c.fields {
			fold.Blocks = append(fold.Blocks, append(s.sweepCharts(f, wall), s.sweepCharts(f, c.Units[0])...), page.Table(f.rows.Table(c.Units)), page.Note(f.name+": "+f.shape()+"."))
		}
		section.Blocks = append(section.Blocks, fold)
	}
	return section
}
