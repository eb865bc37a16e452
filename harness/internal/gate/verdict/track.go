package verdict

import (
	"math"

	summary "github.com/montanaflynn/stats"

	"github.com/shufflebench/shufflebench/harness/internal/stats"
)

const (
	// exactPairs guard against a count that is declared exact and is not.
	exactPairs = 2
	// steadyPairs make an undeclared count constant. One that flips between
	// two values at random looks like a change once in 1,024 runs at worst.
	steadyPairs = 5
	// suspectEValue is the evidence at which a benchmark looks slower.
	suspectEValue = 2.5
)

// A track is one unit of a trial.
type track struct {
	unit
	written string
	limits  limits
	clipper stats.Clipper
	// tested tells whether the paired test may decide. If not, only counting can.
	tested bool
	// allocs is the trial's count of allocations, if this unit is about them.
	allocs *track

	base, head         []float64 // of equal length, unless one side lacks the unit
	baseSpan, headSpan span

	slower, within stats.EProcess
	// Each sum of clipped pairs has the sign of the estimate less that limit.
	overPass, overFail float64
}

func (t *track) add(base, head float64) {
	if len(t.base) == 0 {
		t.baseSpan, t.headSpan = span{base, base}, span{head, head}
	}
	t.base, t.head = append(t.base, base), append(t.head, head)
	t.baseSpan = span{min(t.baseSpan.least, base), max(t.baseSpan.most, base)}
	t.headSpan = span{min(t.headSpan.least, head), max(t.headSpan.most, head)}

	d := t.slowdown(base, head)
	t.slower.Add(t.clipper.Clip(d - t.limits.exceed))
	t.within.Add(t.clipper.Clip(t.limits.ruleOut - d))
	t.overPass += t.clipper.Clip(d - t.limits.passEstimate)
	t.overFail += t.clipper.Clip(d - t.limits.failEstimate)
}

func (t *track) oneSided() bool { return len(t.base) != len(t.head) }

func (t *track) negative() bool { return t.baseSpan.least < 0 || t.headSpan.least < 0 }

func (t *track) counted() bool {
	n := len(t.base)
	return n >= exactPairs && t.countsExactly(t.baseSpan, t.headSpan, n >= steadyPairs)
}

// partial tells whether the count of allocations moved by a part of one.
func (t *track) partial() bool {
	if t.allocs == nil || t.allocs.oneSided() {
		return false
	}
	moved := math.Abs(median(t.allocs.head) - median(t.allocs.base))
	return moved > 0 && moved < wholeAllocation
}

func (t *track) suspect() bool { return t.tested && t.slower.EValue() >= suspectEValue }

// decide gives Pass for every kind of pass, and "" when the unit does not
// decide. alarm is the e-value that proves a regression.
func (t *track) decide(alarm float64) Verdict {
	switch {
	case t.oneSided():
		return ""
	case t.counted():
		_, base, _ := summarize(t.unit, t.base)
		_, head, _ := summarize(t.unit, t.head)
		return t.limits.exact(t.unit, float64(base), float64(head), t.partial()).Overall()
	case !t.tested || t.negative():
		return ""
	case t.within.EValue() >= 1/falsePassRate && t.overPass <= 0:
		return Pass
	case t.slower.EValue() >= alarm && t.overFail >= 0:
		return Regression
	case t.isAllocation() && len(t.base) >= steadyPairs && !t.suspect():
		// A few bytes that come and go with the garbage collector have wild
		// ratios. Waiting for them would leave a steady time inconclusive.
		return ""
	}
	return Inconclusive
}

func (t *track) row(id ID, alarm float64) Row {
	if t.oneSided() {
		row := oneSidedRow(id, t.unit, t.base, t.head)
		if !t.tested {
			row.Verdict = ""
		}
		return row
	}
	row := newRow(id, t.name, t.decide(alarm), "")
	row.N = len(t.base)
	_, row.Base, row.BaseRange = summarize(t.unit, t.base)
	_, row.Head, row.HeadRange = summarize(t.unit, t.head)
	switch {
	case t.counted():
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
	switch row.Verdict {
	case Pass:
		row.Verdict = t.limits.passed(estimate, high)
	case Inconclusive:
		row.Needs = t.pairsNeeded(slowdowns, estimate, alarm)
	default:
	}
	return row
}

// pairsNeeded is a rough forecast, which takes the estimate for the truth.
func (t *track) pairsNeeded(slowdowns []float64, estimate, alarm float64) int {
	if t.exact && len(slowdowns) < exactPairs {
		return exactPairs
	}
	noise := Noise(slowdowns)
	pairs := func(eValue, distance float64) float64 {
		distance = max(distance, t.limits.threshold/4)
		// The second term is the speed limit that clipping sets without any noise.
		perPair := 2*noise*noise/(distance*distance) + 1/math.Log1p(0.6*t.clipper.Clip(distance))
		return (math.Log(eValue) + 1) * perPair
	}
	needed := min(pairs(1/falsePassRate, t.limits.ruleOut-estimate), pairs(alarm, estimate-t.limits.exceed))
	return int(math.Ceil(min(1e7, max(needed, 1.5*float64(len(slowdowns))))))
}

// Noise is the standard deviation of some log ratios, estimated so that a few
// disturbed pairs do not count.
func Noise(logRatios []float64) float64 {
	deviation, err := summary.MedianAbsoluteDeviation(logRatios)
	if err != nil {
		return 0
	}
	return 1.4826 * deviation
}
