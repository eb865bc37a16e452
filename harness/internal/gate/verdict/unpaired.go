package verdict

import (
	"math"
	"slices"

	"github.com/shufflebench/shufflebench/harness/internal/stats"
)

// steadySamples a side must agree before a count that is not declared exact is taken for a constant.
const steadySamples = 3

// An unpairedTest judges one unit of one benchmark, from samples that were not taken in pairs.
type unpairedTest struct {
	id          ID
	unit        unit
	base, head  []float64 // either may be empty
	repeatsTime bool
}

func (t unpairedTest) isExact() bool {
	return t.unit.countsExactly(rangeOf(t.base), rangeOf(t.head), min(len(t.base), len(t.head)) >= steadySamples)
}

// canRegressByChance tells whether noise could make a regression of t.
func (t unpairedTest) canRegressByChance() bool {
	if len(t.base) == 0 || len(t.head) == 0 || t.repeatsTime || !t.unit.directed || t.isExact() {
		return false
	}
	base := rangeOf(t.base)
	return !base.constant() || base != rangeOf(t.head)
}

// row judges t. rate is its part of the false alarm rate.
func (t unpairedTest) row(l limits, rate float64) Row {
	u, base, head := t.unit, stats.Sorted(t.base), stats.Sorted(t.head)
	row := summaryRow(t.id, u, base, head)
	if len(base) == 0 || len(head) == 0 {
		return row
	}
	if t.isExact() {
		row.setExact(u, l, false)
		return row
	}
	row.P = Number(stats.BenchstatP(base, head))
	if base[0] < 0 || head[0] < 0 {
		row.Note = belowZero
		return row
	}

	shifts := stats.Shifts{Base: u.ascendingLogs(base), Head: u.ascendingLogs(head)}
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
