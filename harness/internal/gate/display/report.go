// Package display lays out the gate's results for a person to read. [Report], [Outcome],
// [Bisection] and [Calibration] each print the type of that name.
package display

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/shufflebench/shufflebench/harness/internal/benchfile"
	"github.com/shufflebench/shufflebench/harness/internal/gate/verdict"
	"github.com/shufflebench/shufflebench/harness/internal/render"
	"github.com/shufflebench/shufflebench/harness/internal/slicex"
	"github.com/shufflebench/shufflebench/harness/internal/stats"
	"github.com/shufflebench/shufflebench/harness/internal/unit"
)

// Text stops at these lengths. JSON has everything.
const (
	mostTableRows = 300
	mostFindings  = 20
)

// Report lays out a table for each unit, and then the verdict.
func Report(p *render.Printer, r *verdict.Report) {
	printRows(p, r)
	printVerdict(p, r)
}

// printRows writes a table for each unit. Counts that did not move get one line in all.
func printRows(p *render.Printer, r *verdict.Report) {
	rows := slicex.Where(r.Rows, func(row verdict.Row) bool { return !unchangedCount(row) })
	unchanged := len(r.Rows) - len(rows)
	// A gate shows its other unjudged units only where they explain a regression.
	rows = append(rows, slicex.Where(r.Unjudged, func(row verdict.Row) bool { return !r.Paired || row.Note == verdict.NoDirection })...)
	var notes []string
	if len(rows) > mostTableRows {
		slices.SortStableFunc(rows, byUrgency)
		// A gate promises a row for every benchmark, so it keeps all the times.
		times := slices.DeleteFunc(rows[mostTableRows:], func(row verdict.Row) bool { return !r.Paired || row.Unit != benchfile.Time })
		if leftOut := len(rows) - mostTableRows - len(times); leftOut > 0 {
			notes = append(notes, fmt.Sprintf("%d less urgent rows are left out; --format json has them all.", leftOut))
		}
		rows = rows[:mostTableRows+len(times)]
	}
	for _, same := range slicex.GroupBy(rows, func(row verdict.Row) string { return row.Unit }) {
		p.Table(unitTable(same, r.Paired))
	}
	if unchanged > 0 {
		notes = append(notes, fmt.Sprintf("Exact counts that did not change: %d.", unchanged))
	}
	if r.Geomean.Finite() {
		notes = append(notes, fmt.Sprintf("Geometric mean of the times on both sides: %s.", changeText(r.Geomean)))
	}
	p.Paragraph(render.Plain, strings.Join(append(notes, r.Notes...), " "))
}

// unchangedCount tells whether the row is an exact count that is not worth showing. One that passed may
// still have moved a fraction, as when some iterations allocate more. The runtime's stray allocations move it less.
func unchangedCount(row verdict.Row) bool {
	moved := max(row.Base, row.Head) >= 1 && math.Abs(float64(row.Change)) >= 0.0005
	return row.Exact && row.Verdict == verdict.Pass && !moved
}

// urgency is zero for a pass, and for a row that was not judged.
var urgency = map[verdict.Verdict]int{
	verdict.Regression:    4,
	verdict.Removed:       3,
	verdict.NotComparable: 3,
	verdict.Inconclusive:  2,
	verdict.Accepted:      1,
	verdict.Added:         1,
	verdict.Improvement:   1,
	verdict.Skipped:       1,
}

func byUrgency(a, b verdict.Row) int { return cmp.Compare(urgency[b.Verdict], urgency[a.Verdict]) }

func verdictTone(v verdict.Verdict) render.Tone {
	switch {
	case v == verdict.Regression:
		return render.Bad
	case v.Overall() == verdict.Inconclusive:
		return render.Warn
	case v == verdict.Improvement:
		return render.Good
	}
	return render.Plain
}

// unitTable shows benchstat's figures for unpaired samples. For pairs the interval of the change
// decides, so each side's range is left out, and so is p if the table is too wide.
func unitTable(rows []verdict.Row, paired bool) render.Table {
	prefix := sharedPrefix(rows)
	title := rows[0].Unit
	if prefix != "" {
		title += " of " + prefix + "…"
	}
	t := render.Table{Columns: []render.Column{
		{Title: title}, {Title: "base", Right: true}, {Title: "head", Right: true}, {Title: "change", Right: true},
		{Title: "95% interval", Right: true, Optional: !paired}, {Title: "p", Right: true, Optional: paired}, {Title: "n", Right: true}, {Title: "verdict"},
	}}
	for _, row := range rows {
		base, head := valueText(row.Base, row.Unit), valueText(row.Head, row.Unit)
		interval, p, n := "exact", "", ""
		if !row.Exact {
			interval = intervalText(row)
			if row.P.Finite() {
				p = fmt.Sprintf("%.3f", row.P)
			}
			if !paired {
				base, head = base+rangeText(row.Base, row.BaseRange), head+rangeText(row.Head, row.HeadRange)
			}
		}
		if row.N > 0 {
			n = strconv.Itoa(row.N)
		}
		cells := render.Cells(strings.TrimPrefix(row.Name, prefix), base, head, changeText(row.Change), interval, p, n)
		t.Rows = append(t.Rows, append(cells, render.Cell{Text: cmp.Or(string(row.Verdict), "not judged"), Tone: verdictTone(row.Verdict)}))
	}
	return t
}

// sharedPrefix is the start that long names have in common, which the table's title then holds. It
// ends at a "/", or at the first "=".
func sharedPrefix(rows []verdict.Row) string {
	const long = 36
	if !slices.ContainsFunc(rows, func(row verdict.Row) bool { return len(row.Name) > long }) {
		return ""
	}
	prefix := strings.SplitAfterN(rows[0].Name, "=", 2)[0]
	for _, row := range rows {
		for !strings.HasPrefix(row.Name, prefix) {
			prefix = prefix[:len(prefix)-1]
		}
	}
	return prefix[:strings.LastIndexAny(prefix, "/=")+1]
}

func valueText(value verdict.Number, name string) string {
	if !value.Finite() {
		return ""
	}
	return unit.FormatAsBenchstat(float64(value), name)
}

func rangeText(center verdict.Number, bounds [2]verdict.Number) string {
	if !center.Finite() {
		return ""
	}
	return " ±" + stats.Summary{Center: float64(center), Lo: float64(bounds[0]), Hi: float64(bounds[1])}.PctRangeString()
}

func changeText(change verdict.Number) string {
	switch {
	case !change.Finite():
		return ""
	case change >= 1000:
		return fmt.Sprintf("%.3g×", change+1)
	}
	return fmt.Sprintf("%+.2f%%", 100*change+0)
}

func intervalText(row verdict.Row) string {
	if !row.Low.Finite() || !row.High.Finite() || row.High >= 1000 {
		return ""
	}
	return fmt.Sprintf("%+.1f..%+.1f%%", 100*row.Low, 100*row.High)
}

// movement says how a row's value changed: "files 32 → 48 (+50.00%)".
func movement(row verdict.Row) string {
	text := fmt.Sprintf("%s %s → %s", row.Unit, valueText(row.Base, row.Unit), valueText(row.Head, row.Unit))
	if row.Change.Finite() {
		text += " (" + changeText(row.Change) + ")"
	}
	return text
}

// printVerdict names the verdict, and lists the rows that account for it.
func printVerdict(p *render.Printer, r *verdict.Report) {
	threshold := verdict.Percent(r.Threshold)
	counts := map[verdict.Verdict]int{}
	var findings []verdict.Row
	for _, row := range r.Rows {
		counts[row.Verdict]++
		// Next to a regression, a list of undecided rows would only bury it.
		if row.Verdict != verdict.Inconclusive || r.Verdict != verdict.Regression {
			if urgency[row.Verdict] > 1 || row.Verdict == verdict.Accepted || row.Note != "" {
				findings = append(findings, row)
			}
		}
	}
	var tally []string
	for _, v := range []verdict.Verdict{
		verdict.Regression, verdict.Inconclusive, verdict.Removed, verdict.NotComparable, verdict.Accepted, verdict.Skipped, verdict.Added, verdict.Improvement, verdict.Pass,
	} {
		if counts[v] > 0 {
			tally = append(tally, fmt.Sprintf("%d %s", counts[v], v))
		}
	}
	p.Heading(fmt.Sprintf("Verdict: %s at a threshold of %s (%s)", r.Verdict, threshold, cmp.Or(strings.Join(tally, ", "), "nothing could be judged")))
	p.Paragraph(render.Plain, countsText(r.Counts))

	slices.SortStableFunc(findings, byUrgency)
	var items []string
	for _, row := range findings[:min(len(findings), mostFindings)] {
		items = append(items, fmt.Sprintf("%s: %s: %s", row.Verdict, row.Name, findingText(row, r.Paired)))
	}
	if more := len(findings) - mostFindings; more > 0 {
		items = append(items, fmt.Sprintf("and %d more", more))
	}
	p.List(items...)
}

func countsText(c verdict.Counts) string {
	text := fmt.Sprintf("Benchmarks: %d compared, %d skipped, %d left out", c.Compared, c.Skipped, c.LeftOut)
	if c.Added > 0 {
		text += fmt.Sprintf(", %d added", c.Added)
	}
	if c.NotCompared > 0 {
		text += fmt.Sprintf(", %d not compared", c.NotCompared)
	}
	if c.Compared == 0 {
		return text + ". Nothing was compared."
	}
	return text + "."
}

func findingText(row verdict.Row, paired bool) string {
	switch {
	case row.Note != "":
		return row.Note
	case row.Verdict == verdict.Removed:
		return "the head has no " + row.Unit + " for it"
	case row.Needs == 0:
		return movement(row)
	case paired:
		return fmt.Sprintf("%s; needs about %d pairs, has %d", movement(row), row.Needs, row.N)
	}
	return fmt.Sprintf("%s; needs %d samples a side or more, has %d", movement(row), row.Needs, row.N)
}
