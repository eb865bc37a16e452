package stats

import (
	"math"
	"slices"
)

// The paired test is an e-process. Each pair gives x, its slowdown less some bound, clipped
// to ±1, and multiplies the e-value, which starts at 1, by 1+λx. If the true slowdown is
// that bound, the random order within a pair makes x as likely to be negative as positive,
// whatever the noise. By Ville's inequality the e-value then ever reaches k with a chance
// of at most 1/k, so it may be looked at after every pair.

// The best λ depends on the noise, so the process is a mixture over several. The weights
// favour those that suit a shared machine. A small λ keeps the test able to decide under
// far worse noise; a large one ends a clear case soon.
var (
	lambdas = [...]float64{0.04, 0.12, 0.25, 0.4, 0.6, 0.9}
	weights = EProcess{0.02, 0.06, 0.27, 0.35, 0.2, 0.1}
)

// An EProcess gathers evidence that a series of values is centred above zero. It holds
// the weighted e-value for each λ.
type EProcess [len(lambdas)]float64

// NewEProcess has an e-value of 1.
func NewEProcess() EProcess { return weights }

// Add takes a value from -1 to 1.
func (e *EProcess) Add(x float64) {
	for i, lambda := range lambdas {
		// Lowering an e-value is always valid, and keeps it finite.
		e[i] = min(e[i]*(1+lambda*x), 1e200)
	}
}

// EValue is the evidence so far. Its inverse is a p-value.
func (e *EProcess) EValue() (sum float64) {
	for _, part := range e {
		sum += part
	}
	return sum
}

// A Clipper limits the effect of one outlying pair. Its value is the slowdown that maps to 1: any
// larger one counts the same.
type Clipper float64

// ClipperFor suits a test for a slowdown of this size.
func ClipperFor(threshold float64) Clipper { return Clipper(min(0.1, 2*threshold)) }

// Clip turns a slowdown into a value for an [EProcess].
func (c Clipper) Clip(slowdown float64) float64 { return max(-1, min(slowdown/float64(c), 1)) }

// EValue is the evidence that the slowdowns are above bound (side 1) or below it (side -1).
func (c Clipper) EValue(slowdowns []float64, bound, side float64) float64 {
	e := NewEProcess()
	for _, d := range slowdowns {
		e.Add(side * c.Clip(d-bound))
	}
	return e.EValue()
}

// Interval estimates the true slowdown, as the one at which the clipped pairs sum to zero.
// Its bounds hold every slowdown that the e-process has not ruled out.
func (c Clipper) Interval(slowdowns []float64) (estimate, low, high float64) {
	balance := func(bound float64) (sum float64) {
		for _, d := range slowdowns {
			sum += c.Clip(d - bound)
		}
		return sum
	}
	least, most := slices.Min(slowdowns), slices.Max(slowdowns)
	from, to := least-float64(c), most+float64(c)
	// With few pairs far apart, the balance is zero over a whole range.
	estimate = (firstTrue(from, to, func(b float64) bool { return balance(b) <= 0 }) +
		firstTrue(from, to, func(b float64) bool { return balance(b) < 0 })) / 2
	if least == most {
		estimate = least
	}
	if c.EValue(slowdowns, to, -1) < 1/Tail {
		return estimate, math.Inf(-1), math.Inf(1)
	}
	low = firstTrue(from, to, func(b float64) bool { return c.EValue(slowdowns, b, 1) < 1/Tail })
	high = firstTrue(from, to, func(b float64) bool { return c.EValue(slowdowns, b, -1) >= 1/Tail })
	return estimate, low, high
}

// PairsToReach is about how many pairs bring an e-process to eValue, if the true
// slowdown is that distance from the bound and the pairs have that [Noise].
func (c Clipper) PairsToReach(eValue, distance, noise float64) float64 {
	// The second term is the fewest that it takes without any noise, because of clipping.
	perUnitOfLog := 2*noise*noise/(distance*distance) + 1/math.Log1p(0.6*c.Clip(distance))
	return (math.Log(eValue) + 1) * perUnitOfLog
}

// firstTrue finds where a condition that is false at from becomes true.
func firstTrue(from, to float64, holds func(float64) bool) float64 {
	for to-from > 1e-9 {
		if mid := (from + to) / 2; holds(mid) {
			to = mid
		} else {
			from = mid
		}
	}
	return to
}
