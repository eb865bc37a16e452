package verdict

import (
	"math"
	"slices"

	"golang.org/x/perf/benchmath"

	"github.com/shufflebench/shufflebench/harness/internal/stats"
)

const (
	// steadySamples make an undeclared count constant in a file.
	steadySamples = 3
)

// A comparison is one unit of one benchmark, from samples that are not paired.
type comparison struct {
	id         ID
	unit       unit
	base, head []float64 // either may be empty
	mirror     bool
}

func (c comparison) counted() bool {
	return c.unit.countsExactly(spanOf(c.base), spanOf(c.head), min(len(c.base), len(c.head)) >= steadySamples)
}

// canAlarm tells whether noise could make a regression of c.
func (c comparison) canAlarm() bool {
	if len(c.base) == 0 || len(c.head) == 0 || c.mirror || !c.unit.directed || c.counted() {
		return false
	}
	base := spanOf(c.base)
	return !base.constant() || base != spanOf(c.head)
}

// row judges c. rate is its share of the false alarm rate.
func (c comparison) row(l limits, rate float64) Row {
	u := c.unit
	if len(c.base) == 0 || len(c.head) == 0 {
		return oneSidedRow(c.id, u, c.base, c.head)
	}
	row := newRow(c.id, u.name, "", "")
	row.N = min(len(c.base), len(c.head))
	var base, head *benchmath.Sample
	base, row.Base, row.BaseRange = summarize(u, c.base)
	head, row.Head, row.HeadRange = summarize(u, c.head)
	if c.counted() {
		row.setExact(u, l, false)
		return row
	}
	row.P = Number(min(1, benchmath.AssumeNothing.Compare(base, head).P))
	if base.Values[0] < 0 || head.Values[0] < 0 {
		row.Note = belowZero
		return row
	}

	shifts := stats.Shifts{Base: u.ascendingLogs(base.Values), Head: u.ascendingLogs(head.Values)}
	estimate := u.slowdown(float64(row.Base), float64(row.Head))
	low, high := math.Inf(-1), math.Inf(1)
	if row.N >= stats.FewestSamples {
		low, high = shifts.Interval()
		low, high = min(low, estimate), max(high, estimate)
	}
	row.setChange(u, estimate, low, high)
	if row.Base != 0 {
		row.Change = row.Head/row.Base - 1 // to the last digit as benchstat has it
	}
	switch {
	case !u.directed:
		row.Note = NoDirection
	case high < l.ruleOut && estimate <= l.passEstimate:
		row.Verdict = l.passed(estimate, high)
	case row.N >= stats.FewestSamples && estimate >= l.failEstimate && shifts.PAbove(l.exceed) <= rate:
		row.Verdict = Regression
	default:
		row.Verdict = Inconclusive
		row.Needs = stats.SamplesToReach(rate)
		if row.N >= row.Needs {
			// An interval narrows with the square root of the samples.
			widths := (high - low) / l.threshold
			row.Needs = int(float64(row.N) * min(100, max(2, widths*widths/2)))
		}
	}
	return row
}

// ascendingLogs turns sorted values, in place, into ones whose differences are slowdowns.
func (u unit) ascendingLogs(sorted []float64) []float64 {
	for i, v := range sorted {
		sorted[i] = u.sign * logOf(v)
	}
	if u.sign < 0 {
		slices.Reverse(sorted)
	}
	return sorted
}
