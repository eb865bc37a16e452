package gate

import (
	"bufio"
	"flag"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"time"

	"golang.org/x/perf/benchmath"

	"github.com/shufflebench/shufflebench/harness/internal/gate/verdict"
)

var replayRuns = flag.Int("runs", 0, "gate runs to replay for each rate, in place of the quick default")

// A machine gives the times of an unchanged program, one sample after another.
type machine func(*rand.Rand) func() float64

// generated is a machine with independent jitter, a level that wanders, and
// spells in which everything takes longer.
type generated struct {
	jitter, drift     float64 // standard deviations of the logarithm; drift is by sample
	burstEvery, burst float64 // mean samples between bursts, and in one
	burstCost         float64 // a burst adds up to this to the logarithm
}

func (g generated) start(r *rand.Rand) func() float64 {
	var level float64
	var inBurst bool
	return func() float64 {
		level = 0.995*level + g.drift*r.NormFloat64()
		if inBurst {
			inBurst = r.Float64()*g.burst >= 1
		} else {
			inBurst = r.Float64()*g.burstEvery < 1
		}
		noise := level + g.jitter*r.NormFloat64()
		if inBurst {
			noise += g.burstCost * r.Float64()
		}
		return math.Exp(noise)
	}
}

// shared has neighbouring samples about 13% apart, like a 2-core cloud machine.
var shared = generated{jitter: 0.06, drift: 0.01, burstEvery: 40, burst: 3, burstCost: 0.6}

// recorded plays real times from a random start, going round at the end.
func recorded(t *testing.T) machine {
	data := os.Getenv("SHUFFLEBENCH_DATA")
	if data == "" {
		t.Skip("SHUFFLEBENCH_DATA does not name the folder with the recorded noise")
	}
	f, err := os.Open(filepath.Join(data, "noise", "same-binary-ns.txt"))
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close() //nolint:errcheck // only read
	var times []float64
	for lines := bufio.NewScanner(f); lines.Scan(); {
		ns, err := strconv.ParseFloat(lines.Text(), 64)
		if err != nil {
			t.Fatal(err)
		}
		times = append(times, ns)
	}
	return func(r *rand.Rand) func() float64 {
		at := r.IntN(len(times))
		return func() float64 {
			at++
			return times[at%len(times)]
		}
	}
}

// replayOn is the default gate over 12 cases of 0.13 s a sample. Each layout of
// each side moves each case by a normal amount with deviation placement.
func replayOn(m machine, placement float64, layouts int) replay {
	const cases = 12
	return replay{
		opts:  Options{Rule: verdict.Rule{Threshold: verdict.DefaultThreshold}, Budget: DefaultBudget, Layouts: layouts},
		costs: slices.Repeat([]time.Duration{130 * time.Millisecond}, cases),
		start: func(r *rand.Rand) func(int, Request) float64 {
			next := m(r)
			effects := make([]float64, cases*2*layouts)
			for i := range effects {
				effects[i] = math.Exp(placement * r.NormFloat64())
			}
			return func(c int, request Request) float64 {
				return next() * effects[(2*c+int(request.Side))*layouts+request.Layout]
			}
		},
	}
}

// measureRates replays unchanged code, and then a 5% slowdown in one case.
func measureRates(t *testing.T, r replay, runs int) (unchanged, slower Rates) {
	t.Helper()
	if *replayRuns > 0 {
		runs = *replayRuns
	}
	unchanged, err := r.rates(t.Context(), 1, runs, 0)
	if err != nil {
		t.Fatal(err)
	}
	if slower, err = r.rates(t.Context(), 2, runs, 0.05); err != nil {
		t.Fatal(err)
	}
	t.Logf("%d runs; unchanged: false alarm %.2f%%, inconclusive %.1f%%, %.0f s; 5%% slower: caught %.1f%%, false pass %.1f%%, inconclusive %.1f%%, %.0f s",
		runs, 100*unchanged.Regression, 100*unchanged.Inconclusive, unchanged.Seconds,
		100*slower.Regression, 100*slower.Pass, 100*slower.Inconclusive, slower.Seconds)
	return unchanged, slower
}

func checkPromise(t *testing.T, m machine) {
	t.Helper()
	unchanged, slower := measureRates(t, replayOn(m, 0, 1), 1000)
	if unchanged.Regression >= 0.01 || unchanged.Pass < 0.9 || slower.Regression < 0.95 {
		t.Errorf("want under 1%% false alarms, 90%% passes and 95%% caught; got %+v and %+v", unchanged, slower)
	}
}

func TestRatesOnGeneratedNoise(t *testing.T) { checkPromise(t, shared.start) }

func TestRatesOnRecordedNoise(t *testing.T) { checkPromise(t, recorded(t)) }

// within allows a measured rate two and a half standard errors above its bound.
func within(measured, bound float64, runs int) bool {
	return measured <= bound+2.5*math.Sqrt(bound*(1-bound)/float64(runs))
}

func TestRatesOnWorseNoise(t *testing.T) {
	for _, worse := range []struct {
		name string
		generated
	}{
		{"drift", generated{jitter: 0.06, drift: 0.06, burstEvery: 40, burst: 3, burstCost: 0.6}},
		{"bursts", generated{jitter: 0.06, drift: 0.01, burstEvery: 10, burst: 3, burstCost: 1.5}},
		{"busy neighbour", generated{jitter: 0.06, drift: 0.01, burstEvery: 100, burst: 200, burstCost: 0.7}},
	} {
		t.Run(worse.name, func(t *testing.T) {
			unchanged, slower := measureRates(t, replayOn(worse.start, 0, 1), 150)
			if !within(unchanged.Regression, 0.01, unchanged.Runs) || !within(slower.Pass, 0.025, slower.Runs) {
				t.Errorf("noise may only make runs inconclusive; got %+v and %+v", unchanged, slower)
			}
		})
	}
}

func TestRatesWithCodePlacement(t *testing.T) {
	for _, layouts := range []int{1, DefaultLayouts} {
		t.Run(strconv.Itoa(layouts)+" layouts", func(t *testing.T) {
			unchanged, _ := measureRates(t, replayOn(shared.start, 0.01, layouts), 150)
			if rare := within(unchanged.Regression, 0.01, unchanged.Runs); rare != (layouts > 1) {
				t.Errorf("false alarms should be rare with many layouts only; got %+v", unchanged)
			}
		})
	}
}

// Where a tight loop lands can decide between two speeds. Of 32 layouts, one side
// may then draw more of the slow one.
func TestRatesWithTwoSpeedsOfPlacement(t *testing.T) {
	const turns, all = 32, 256
	for _, most := range []int{turns, all} {
		t.Run(strconv.Itoa(most)+" layouts", func(t *testing.T) {
			r := replayOn(shared.start, 0, 1)
			r.costs, r.opts.Layouts, r.opts.MostLayouts = r.costs[:2], turns, most
			r.start = func(rand *rand.Rand) func(int, Request) float64 {
				next, slow := shared.start(rand), make([]int, 2*all)
				for i := range slow {
					slow[i] = rand.IntN(2)
				}
				return func(c int, request Request) float64 {
					if c > 0 {
						return next()
					}
					return next() * (1 + 0.2*float64(slow[2*(request.Layout%all)+int(request.Side)]))
				}
			}
			unchanged, _ := measureRates(t, r, 600)
			if rare := unchanged.Regression < 0.04; rare != (most == all) {
				t.Errorf("false alarms should be rare with new layouts only; got %+v", unchanged)
			}
		})
	}
}

// The usual recipe runs the old version n times, then the new, and asks benchstat.
func TestRatesOfTheUsualRecipe(t *testing.T) {
	m := recorded(t)
	runs := max(*replayRuns, 200)
	for _, n := range []int{10, 30, 120} {
		r := rand.New(rand.NewPCG(3, uint64(n)))
		slower := func(next func() float64, by float64) bool {
			var sides [2]*benchmath.Sample
			for side := range sides {
				values := make([]float64, n)
				for i := range values {
					values[i] = next() * (1 + by*float64(side))
				}
				sides[side] = benchmath.NewSample(values, &benchmath.DefaultThresholds)
			}
			return benchmath.AssumeNothing.Compare(sides[0], sides[1]).P < 0.05 && sides[1].Values[n/2] > sides[0].Values[n/2]
		}
		var alarms, caught float64
		for range runs {
			if slower(m(r), 0) {
				alarms += 1 / float64(runs)
			}
			if slower(m(r), 0.05) {
				caught += 1 / float64(runs)
			}
		}
		t.Logf("%d samples a side, one benchmark: false alarm %.1f%%, 5%% slower caught %.1f%%", n, 100*alarms, 100*caught)
		if alarms < 0.04 {
			t.Errorf("%d samples: the recording has too little drift to test the gate on", n)
		}
	}
}
