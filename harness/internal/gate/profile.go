package gate

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/google/pprof/profile"
)

// A Gain is a function that takes more CPU time in the head. Its time includes its calls to the
// standard library and the runtime.
type Gain struct {
	Function string `json:"function"`
	// Base and Head are shares of all the CPU time that the base took.
	Base float64 `json:"base"`
	Head float64 `json:"head"`
}

// ticks add up one side's CPU profiles, by function.
type ticks map[string]float64

// add takes a profile of a program whose standard library is in that folder.
func (t ticks) add(data []byte, library string) error {
	p, err := profile.ParseData(data)
	if err != nil {
		return err
	}
	for _, sample := range p.Sample {
		t[blame(sample, library)] += float64(sample.Value[0])
	}
	return nil
}

// blame names the innermost function outside the standard library, since "memmove" or
// "Syscall6" would not say whose code changed. Failing that it names the
// outermost, such as the garbage collector's worker.
func blame(sample *profile.Sample, library string) string {
	name := "unknown"
	for _, location := range sample.Location {
		for _, line := range location.Line {
			if line.Function == nil {
				continue
			}
			name = line.Function.Name
			if !strings.HasPrefix(line.Function.Filename, library) {
				return name
			}
		}
	}
	return name
}

// largestGains lists the functions that gained most. A profile counts random ticks, so it leaves out
// any gain that is within their Poisson noise.
func largestGains(base, head ticks) []Gain {
	const most, deviations = 5, 2.5
	var total float64
	for _, n := range base {
		total += n
	}
	var gains []Gain
	for name := range head {
		if b, h := base[name], head[name]; h-b > deviations*math.Sqrt(b+h) {
			gains = append(gains, Gain{name, b / max(total, 1), h / max(total, 1)})
		}
	}
	slices.SortFunc(gains, func(a, b Gain) int {
		return cmp.Or(cmp.Compare(b.Head-b.Base, a.Head-a.Base), cmp.Compare(a.Function, b.Function))
	})
	return gains[:min(most, len(gains))]
}
