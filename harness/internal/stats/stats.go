// Package stats says whether a difference between two sets of samples is real. The tables,
// the report and the gate all ask it, at the same level.
//
// For samples that are not paired, [Compare] gives the answer, or says that there are too
// few to tell, and [Shifts] gives the size of the difference. For pairs that are judged
// as they are taken, feed an [EProcess] through a [Clipper]. [Median], [Spread], [Noise]
// and [MedianInterval] describe one set, and [Summarize] does so as benchstat would.
package stats

import (
	"math"
	"slices"

	"golang.org/x/perf/benchmath"
)

// Tail is the chance that a one-sided test or bound errs. An interval has two, and so covers 95%.
const Tail = 0.025

// FewestSamples is the least number a side with which a rank test can reach Tail.
const FewestSamples = 4

// A Difference is how one set of samples stands to another.
type Difference int

// The differences.
const (
	// TooFewSamples says that no values could have shown a difference.
	TooFewSamples Difference = iota
	WithinNoise
	Lower
	Higher
)

// Compare says how a stands to b, by Mann and Whitney's U test. Both ascend.
func Compare(a, b []float64) Difference {
	switch {
	case min(len(a), len(b)) < FewestSamples:
		return TooFewSamples
	case Shifts{a, b}.PAbove(0) <= Tail:
		return Lower
	case Shifts{b, a}.PAbove(0) <= Tail:
		return Higher
	}
	return WithinNoise
}

// Median takes ascending values, and is 0 if there are none.
func Median(sorted []float64) float64 {
	if len(sorted) == 0 {
		return 0
	}
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// Sorted returns a copy of values in ascending order.
func Sorted(values []float64) []float64 { return slices.Sorted(slices.Values(values)) }

// MedianOfUnsorted is [Median] for values in any order.
func MedianOfUnsorted(values []float64) float64 {
	if len(values) == 1 { // as nearly every sample of the gate has
		return values[0]
	}
	return Median(Sorted(values))
}

// Noise estimates the standard deviation from the median absolute deviation, so that a
// few outliers do not count.
func Noise(values []float64) float64 {
	deviations := Sorted(values)
	median := Median(deviations)
	for i, value := range deviations {
		deviations[i] = math.Abs(value - median)
	}
	return 1.4826 * MedianOfUnsorted(deviations)
}

// Spread is half the distance between the quartiles of ascending values, over their median.
// It rounds outwards, so that up to four values give their whole range.
func Spread(sorted []float64) float64 {
	median := Median(sorted)
	if median == 0 {
		return 0
	}
	quartile := (len(sorted) - 1) / 4
	return (sorted[len(sorted)-1-quartile] - sorted[quartile]) / 2 / median
}

// MedianInterval is the 95% interval of the median of ascending values. Fewer than six
// have none, and give their range.
func MedianInterval(sorted []float64) (low, high float64) {
	// Past mostForExact, the normal approximation to the ranks is as good, and quick.
	const fewestForInterval, mostForExact = 6, 1000
	switch n := len(sorted); {
	case n == 0:
		return 0, 0
	case n < fewestForInterval:
		return sorted[0], sorted[n-1]
	case n > mostForExact:
		reach := int(math.Ceil(.98 * math.Sqrt(float64(n))))
		return sorted[n/2-reach], sorted[n/2+reach]
	}
	s := Summarize(sorted, false)
	return s.Lo, s.Hi
}

// A Summary is the centre of some samples, with its 95% interval.
type Summary = benchmath.Summary

// Summarize gives benchstat's figures for ascending values: their median or, for a count
// that should be exact, their mode and range. The interval may be unbounded.
func Summarize(sorted []float64, exact bool) Summary {
	if exact {
		return benchmath.AssumeExact.Summary(benchstatSample(sorted), 1-2*Tail)
	}
	return benchmath.AssumeNothing.Summary(benchstatSample(sorted), 1-2*Tail)
}

// BenchstatP is the two-sided p-value that benchstat prints for two sets of ascending
// values. It is for display: [Shifts.PAbove] is the one to decide by.
func BenchstatP(a, b []float64) float64 {
	return min(1, benchmath.AssumeNothing.Compare(benchstatSample(a), benchstatSample(b)).P)
}

func benchstatSample(sorted []float64) *benchmath.Sample {
	return &benchmath.Sample{Values: sorted, Thresholds: &benchmath.DefaultThresholds}
}
