package stats

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"golang.org/x/perf/benchmath"

	"github.com/shufflebench/shufflebench/internal/testseed"
)

func ascending(r *rand.Rand, n int, draw func(*rand.Rand) float64) []float64 {
	values := make([]float64, n)
	for i := range values {
		values[i] = draw(r)
	}
	slices.Sort(values)
	return values
}

func TestPValueAgreesWithBenchstatWithoutTies(t *testing.T) {
	r := testseed.Rand(t)
	for _, size := range [][2]int{{4, 4}, {5, 12}, {10, 10}, {30, 30}, {50, 50}, {200, 150}} {
		for _, shift := range []float64{1, 9} {
			base := ascending(r, size[0], (*rand.Rand).Float64)
			head := ascending(r, size[1], func(r *rand.Rand) float64 { return r.Float64() + shift/2 })
			want := benchmath.AssumeNothing.Compare(benchmath.NewSample(base, &benchmath.DefaultThresholds), benchmath.NewSample(head, &benchmath.DefaultThresholds)).P
			if got := 2 * (Shifts{base, head}).PAbove(0); math.Abs(got-want) > 1e-6*want+1e-15 {
				t.Errorf("%v, shift %v: p is %g, benchstat's %g", size, shift, got, want)
			}
		}
	}
}

func TestNthDifference(t *testing.T) {
	r := testseed.Rand(t)
	tied := func(r *rand.Rand) float64 { return float64(r.IntN(6)) / 3 }
	for range 50 {
		d := Shifts{ascending(r, 1+r.IntN(8), tied), ascending(r, 1+r.IntN(8), tied)}
		var all []float64
		for _, b := range d.Base {
			for _, h := range d.Head {
				all = append(all, h-b)
			}
		}
		slices.Sort(all)
		for n, want := range all {
			if got := d.nth(n); got != want {
				t.Fatalf("%+v: difference %d is %v, want %v", d, n, got, want)
			}
		}
	}
}
