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
	// grain is above zero for allocations. A difference under it comes from a
	// benchmark's set-up or from the runtime, and is no change.
	grain float64
}

const (
	allocs = "allocs/op"
	// wholeAllocation is the least growth that says that every iteration allocates more.
	wholeAllocation = 0.75
)

var grains = map[string]float64{allocs: 0.25, "B/op": 1}

func (u unit) isAllocation() bool { return u.grain > 0 }

// describeUnit goes by Unit lines, the last file's first, and then by the name.
func describeUnit(name string, declared ...benchfmt.UnitMetadataMap) unit {
	u := unit{name: name, sign: 1, directed: true, grain: grains[name]}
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
		u.directed = u.exact || u.isAllocation() || u.isTime() || benchunit.ClassOf(name) == benchunit.Binary
	}
	return u
}

func (u unit) isTime() bool {
	numerator, _, _ := strings.Cut(u.name, "/")
	return slices.Contains(strings.Split(numerator, "-"), "sec")
}

// mirrorsTime tells whether the unit is wall time over again, and so is no
// further chance of a false alarm.
func (u unit) mirrorsTime(b *benchfile.Benchmark) bool {
	return u.name == "B/s" && b.Find(benchfile.Time) != nil
}

// logOf keeps zero finite, so that zero against zero is no change.
func logOf(value float64) float64 { return math.Log(max(value, 1e-150)) }

func (u unit) slowdown(base, head float64) float64 {
	if math.Abs(head-base) < u.grain {
		return 0
	}
	return u.sign * (logOf(head) - logOf(base))
}

// change turns a slowdown back into head over base, less one.
func (u unit) change(slowdown float64) Number { return Number(math.Expm1(u.sign*slowdown) + 0) }

// A span is the least and the greatest of some samples.
type span struct{ least, most float64 }

func spanOf(values []float64) span { return span{slices.Min(values), slices.Max(values)} }

func (s span) constant() bool { return s.least == s.most }

// countsExactly tells whether two sides can be judged without statistics.
// Unless the unit is declared exact, that takes enough samples to trust them.
func (u unit) countsExactly(base, head span, enough bool) bool {
	if u.exact {
		return base.constant() && head.constant() || base.most < head.least || head.most < base.least
	}
	fromZero := base == span{} && head.least > 0 && u.directed && u.sign > 0 && !u.isTime()
	steady := base.most-base.least < u.grain && head.most-head.least < u.grain
	return enough && (steady || fromZero)
}
