package gate

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/google/pprof/profile"

	"github.com/shufflebench/shufflebench/harness/internal/gate/verdict"
)

// A Gain is a function that takes more CPU time in the head. Its time includes its calls to the
// standard library and the runtime.
type Gain struct {
	Function string `json:"function"`
	// Base and Head are shares of all the CPU time that the base took.
	Base float64 `json:"base"`
	Head float64 `json:"head"`
}

// A profileDiff adds up CPU profiles of both sides.
type profileDiff struct {
	library [2]string // the standard library's folder on each side
	runs    int
	ticks   map[string]*[2]float64 // by function
	total   float64                // the base's
}

func (d *profileDiff) add(side verdict.Side, data []byte) error {
	p, err := profile.ParseData(data)
	if err != nil {
		return err
	}
	if d.ticks == nil {
		d.ticks = map[string]*[2]float64{}
	}
	for _, sample := range p.Sample {
		name := blame(sample, d.library[side])
		if d.ticks[name] == nil {
			d.ticks[name] = new([2]float64)
		}
		d.ticks[name][side] += float64(sample.Value[0])
		if side == verdict.Base {
			d.total += float64(sample.Value[0])
		}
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

// gains lists the functions that gained most. A profile counts random ticks, so it leaves out any gain
// that is within their Poisson noise.
func (d *profileDiff) gains() []Gain {
	const most, deviations = 5, 2.5
	var gains []Gain
	for name, ticks := range d.ticks {
		base, head := ticks[verdict.Base], ticks[verdict.Head]
		if head-base > deviations*math.Sqrt(base+head) {
			gains = append(gains, Gain{name, base / max(d.total, 1), head / max(d.total, 1)})
		}
	}
	slices.SortFunc(gains, func(a, b Gain) int {
		return cmp.Or(cmp.Compare(b.Head-b.Base, a.Head-a.Base), cmp.Compare(a.Function, b.Function))
	})
	return gains[:min(most, len(gains))]
}
