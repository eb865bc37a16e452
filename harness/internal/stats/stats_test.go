package stats

import "testing"

func TestCompare(t *testing.T) {
	mirrored := map[Difference]Difference{TooFewSamples: TooFewSamples, WithinNoise: WithinNoise, Lower: Higher}
	for name, c := range map[string]struct {
		a, b []float64
		want Difference
	}{
		"five a side, apart":      {[]float64{100, 101, 102, 103, 104}, []float64{105, 106, 107, 108, 109}, Lower},
		"five a side, mixed":      {[]float64{100, 102, 104, 106, 108}, []float64{101, 103, 105, 107, 109}, WithinNoise},
		"four a side, apart":      {[]float64{1, 2, 3, 4}, []float64{5, 6, 7, 8}, Lower},
		"eight with an outlier":   {[]float64{1, 2, 3, 4, 5, 6, 7, 90}, []float64{30, 31, 32, 33, 34, 35, 36, 37}, Lower},
		"all equal":               {[]float64{5, 5, 5, 5, 5}, []float64{5, 5, 5, 5, 5}, WithinNoise},
		"from zero":               {[]float64{0, 0, 0, 0}, []float64{1, 1, 1, 1}, Lower},
		"three a side, far apart": {[]float64{1, 2, 3}, []float64{100, 200, 300}, TooFewSamples},
		"one against many":        {[]float64{1}, []float64{5, 6, 7, 8, 9}, TooFewSamples},
		"none":                    {nil, []float64{1}, TooFewSamples},
	} {
		if got, back := Compare(c.a, c.b), Compare(c.b, c.a); got != c.want || back != mirrored[c.want] {
			t.Errorf("%s: got %v, and %v the other way", name, got, back)
		}
	}
	if got := SamplesToReach(Tail); got != FewestSamples {
		t.Errorf("the test needs %d samples a side", got)
	}
}

func TestSummaries(t *testing.T) {
	values := []float64{10, 90, 100, 110, 130}
	if low, high := MedianInterval(values); Median(values) != 100 || Spread(values) != 0.1 || low != 10 || high != 130 {
		t.Errorf("median %v from %v to %v, spread %v", Median(values), low, high, Spread(values))
	}
}

func TestNoiseIgnoresAnOutlier(t *testing.T) {
	values := []float64{3, 1000, 1, 2, 4}
	if noise, median := Noise(values), MedianOfUnsorted(values); noise != 1.4826 || median != 3 || values[1] != 1000 {
		t.Errorf("noise %v and median %v of %v", noise, median, values)
	}
}
