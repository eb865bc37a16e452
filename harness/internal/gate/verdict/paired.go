package verdict

import (
	"math"

	"github.com/shufflebench/shufflebench/harness/internal/stats"
)

const (
	// exactPairs must agree before a count that is declared exact is believed.
	exactPairs = 2
	// steadyPairs must agree before any other count is taken for a constant. One that
	// flips between two values at random looks like a change once in 1,024 runs at worst.
	steadyPairs = 5
	// looksSlowerEValue is the evidence at which a benchmark looks slower.
	looksSlowerEValue = 2.5
)

// A pairedTest judges one unit of one benchmark, pair by pair.
type pairedTest struct {
	unit
	written string // the unit's name before tidying
	limits  limits
	clipper stats.Clipper
	// tested says that the sequential test may decide. If not, only an exact count can.
	tested bool
	// allocs is the test of the benchmark's allocs/op, if this unit is that or B/op.
	allocs *pairedTest

	base, head           []float64 // of equal length, unless one side lacks the unit
	baseRange, headRange valueRange

	// slower gathers evidence for a regression, and within evidence for a pass.
	slower, within stats.EProcess
	// overPass is above zero when the estimated slowdown is over limits.passEstimate, and
	// overFail when it is over limits.failEstimate. These running sums of clipped pairs
	// are far cheaper than finding the estimate after every pair.
	overPass, overFail float64
}

func (t *pairedTest) add(base, head float64) {
	if len(t.base) == 0 {
		t.baseRange, t.headRange = valueRange{base, base}, valueRange{head, head}
	}
	t.base, t.head = append(t.base, base), append(t.head, head)
	t.baseRange = valueRange{min(t.baseRange.least, base), max(t.baseRange.most, base)}
	t.headRange = valueRange{min(t.headRange.least, head), max(t.headRange.most, head)}

	d := t.slowdown(base, head)
	t.slower.Add(t.clipper.Clip(d - t.limits.exceed))
	t.within.Add(t.clipper.Clip(t.limits.ruleOut - d))
	t.overPass += t.clipper.Clip(d - t.limits.passEstimate)
	t.overFail += t.clipper.Clip(d - t.limits.failEstimate)
}

func (t *pairedTest) oneSided() bool { return len(t.base) != len(t.head) }

func (t *pairedTest) negative() bool { return t.baseRange.least < 0 || t.headRange.least < 0 }

func (t *pairedTest) isExact() bool {
	n := len(t.base)
	return n >= exactPairs && t.countsExactly(t.baseRange, t.headRange, n >= steadyPairs)
}

// partial tells whether allocs/op moved by less than one, so that only some iterations changed.
func (t *pairedTest) partial() bool {
	if t.allocs == nil || t.allocs.oneSided() {
		return false
	}
	moved := math.Abs(stats.MedianOfUnsorted(t.allocs.head) - stats.MedianOfUnsorted(t.allocs.base))
	return moved > 0 && moved < wholeAllocation
}

func (t *pairedTest) looksSlower() bool { return t.tested && t.slower.EValue() >= looksSlowerEValue }

// decide gives Pass for every kind of pass, and "" when the unit does not
// decide. critical is the e-value that proves a regression.
func (t *pairedTest) decide(critical float64) Verdict {
	switch {
	case t.oneSided():
		return ""
	case t.isExact():
		base, _ := t.summarize(stats.Sorted(t.base))
		head, _ := t.summarize(stats.Sorted(t.head))
		return t.limits.exact(t.unit, float64(base), float64(head), t.partial()).Overall()
	case !t.tested || t.negative():
		return ""
	case t.within.EValue() >= 1/falsePassRate && t.overPass <= 0:
		return Pass
	case t.slower.EValue() >= critical && t.overFail >= 0:
		return Regression
	case t.isAllocation() && len(t.base) >= steadyPairs && !t.looksSlower():
		// A few bytes that come and go with the garbage collector have wild
		// ratios. Waiting for them would leave a steady time inconclusive.
		return ""
	}
	return Inconclusive
}

func (t *pairedTest) row(id ID, critical float64) Row {
	row := summaryRow(id, t.unit, stats.Sorted(t.base), stats.Sorted(t.head))
	switch {
	case t.oneSided():
		if !t.tested {
			row.Verdict = ""
		}
		return row
	case t.isExact():
		row.setExact(t.unit, t.limits, t.partial())
		return row
	case t.negative():
		row.Note = belowZero
		return row
	case !t.directed:
		row.Note = NoDirection
	}
	slowdowns := make([]float64, row.N)
	for i := range slowdowns {
		slowdowns[i] = t.slowdown(t.base[i], t.head[i])
	}
	estimate, low, high := t.clipper.Interval(slowdowns)
	row.setChange(t.unit, estimate, low, high)
	row.P = Number(min(1, 1/t.clipper.EValue(slowdowns, 0, 1)))
	switch row.Verdict = t.decide(critical); row.Verdict {
	case Pass:
		row.Verdict = t.limits.passed(estimate, high)
	case Inconclusive:
		row.Needs = t.pairsNeeded(slowdowns, estimate, critical)
	default:
	}
	return row
}

// pairsNeeded is a rough forecast of the pairs that would decide the test either
// way. It assumes that the estimate is the true slowdown.
func (t *pairedTest) pairsNeeded(slowdowns []float64, estimate, critical float64) int {
	if t.exact && len(slowdowns) < exactPairs {
		return exactPairs
	}
	noise, least := stats.Noise(slowdowns), t.limits.threshold/4
	toPass := t.clipper.PairsToReach(1/falsePassRate, max(least, t.limits.ruleOut-estimate), noise)
	toRegress := t.clipper.PairsToReach(critical, max(least, estimate-t.limits.exceed), noise)
	return int(math.Ceil(min(1e7, max(min(toPass, toRegress), 1.5*float64(len(slowdowns))))))
}
