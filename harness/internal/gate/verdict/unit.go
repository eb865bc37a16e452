package verdict

import (
	"math"
	"slices"
	"strings"

	"golang.org/x/perf/benchfmt"
	"golang.org/x/perf/benchunit"

	"github.com/shufflebench/shufflebench/harness/internal/benchfile"
)

// A unit is what the rules need to know about a tidied unit.
type unit struct {
	name     string
	sign     float64 // 1 if more is worse, -1 if more is better
	directed bool    // false when sign is only a convention
	exact    bool
	// resolution is above zero only for allocations. A smaller difference comes from a
	// benchmark's set-up or from the runtime, and counts as no change.
	resolution float64
}

const (
	allocs = "allocs/op"
	// wholeAllocation is the least growth that says that every iteration allocates more.
	wholeAllocation = 0.75
)

var resolutions = map[string]float64{allocs: 0.25, "B/op": 1}

func (u unit) isAllocation() bool { return u.resolution > 0 }

// describeUnit believes Unit lines, of which a later file's win, and otherwise goes by the name.
func describeUnit(name string, declared ...benchfmt.UnitMetadataMap) unit {
	u := unit{name: name, sign: 1, directed: true, resolution: resolutions[name]}
	better := ""
	for _, m := range declared {
		if line := m.Get(name, "better"); line != nil {
			better = line.Value
		}
		if line := m.Get(name, "assume"); line != nil {
			u.exact = line.Value == "exact"
		}
	}
	switch {
	case better == "lower":
	case better == "higher", strings.HasSuffix(name, "/s"), strings.HasSuffix(name, "/sec"):
		u.sign = -1
	default:
		u.directed = u.exact || u.isAllocation() || benchfile.IsTime(u.name) || benchunit.ClassOf(name) == benchunit.Binary
	}
	return u
}

// repeatsTime tells whether the unit is a throughput that follows from b's wall time.
// It is then no further chance of a false alarm, and takes no part of that rate.
func (u unit) repeatsTime(b *benchfile.Benchmark) bool {
	return u.name == "B/s" && b.Find(benchfile.Time) != nil
}

// logOf keeps zero finite, so that zero against zero is no change.
func logOf(value float64) float64 { return math.Log(max(value, 1e-150)) }

func (u unit) slowdown(base, head float64) float64 {
	if math.Abs(head-base) < u.resolution {
		return 0
	}
	return u.sign * (logOf(head) - logOf(base))
}

// change turns a slowdown back into head over base, less one.
func (u unit) change(slowdown float64) Number { return Number(math.Expm1(u.sign*slowdown) + 0) }

// A valueRange is the least and the greatest of some samples.
type valueRange struct{ least, most float64 }

func rangeOf(values []float64) valueRange { return valueRange{slices.Min(values), slices.Max(values)} }

func (s valueRange) constant() bool { return s.least == s.most }

// countsExactly tells whether two sides can be judged without statistics. Unless the
// unit is declared exact, there must be enough samples to show that it is constant.
func (u unit) countsExactly(base, head valueRange, enough bool) bool {
	if u.exact {
		return base.constant() && head.constant() || base.most < head.least || head.most < base.least
	}
	fromZero := base == valueRange{} && head.least > 0 && u.directed && u.sign > 0 && !benchfile.IsTime(u.name)
	steady := base.most-base.least < u.resolution && head.most-head.least < u.resolution
	return enough && (steady || fromZero)
}
