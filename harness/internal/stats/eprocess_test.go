package stats

import (
	"math/rand/v2"
	"testing"
)

func TestIntervalCoversTheTruth(t *testing.T) {
	r := rand.New(rand.NewPCG(6, 6))
	const runs, truth = 200, 0.08
	missed := 0
	for range runs {
		slowdowns := make([]float64, 60)
		for i := range slowdowns {
			slowdowns[i] = truth + 0.1*r.NormFloat64()
		}
		estimate, low, high := ClipperFor(0.05).Interval(slowdowns)
		if !(low < estimate && estimate < high && high-low < 0.15) {
			t.Fatalf("estimate %v in [%v, %v]", estimate, low, high)
		}
		if truth < low || truth > high {
			missed++
		}
	}
	if missed > runs/20 {
		t.Errorf("%d of %d intervals missed", missed, runs)
	}
}
