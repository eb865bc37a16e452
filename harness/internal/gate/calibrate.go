package gate

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"github.com/shufflebench/shufflebench/harness/internal/benchfile"
	"github.com/shufflebench/shufflebench/harness/internal/gate/verdict"
	"github.com/shufflebench/shufflebench/harness/internal/stats"
)

const (
	calibrationPairs = 10 // the fewest that say anything about a case's noise
	unchangedRuns    = 1000
	slowerRuns       = 200
	// seenRate is how often the gate must catch a slowdown for it to count as detectable.
	seenRate = 0.95
)

// A Calibration says what the gate can do on this machine.
type Calibration struct {
	Cases []CaseNoise `json:"cases"`
	// LiveAlarms are the benchmarks that were judged slower on the measured pairs, which is a false
	// alarm.
	LiveAlarms    []string `json:"live_alarms"`
	Threshold     float64  `json:"threshold"`
	BudgetSeconds float64  `json:"budget_seconds"`
	// Unchanged and Slower are replays: of no change, and of one benchmark
	// slower by the threshold.
	Unchanged Rates `json:"unchanged"`
	Slower    Rates `json:"slower"`
	// Smallest is the least threshold tried at which such a slowdown was
	// caught in 95% of replays. It is NaN if there was none.
	Smallest verdict.Number `json:"smallest_slowdown"`
}

// A CaseNoise is how much one benchmark differs from itself.
type CaseNoise struct {
	Name   string  `json:"name"`
	Pairs  int     `json:"pairs"`
	Median float64 `json:"median"` // seconds an operation
	Noise  float64 `json:"noise"`  // see [stats.Noise]
}

// Calibrate samples two builds of one version for duration, or for ten pairs a
// case if that is longer. It then replays the gate, under opts, on those pairs.
func Calibrate(ctx context.Context, source Source, trees Trees, opts Options, duration time.Duration) (*Calibration, error) {
	recording := opts
	recording.Budget = duration
	s, err := prepare(ctx, source, trees, recording)
	if err != nil {
		return nil, err
	}
	s.keepsSampling = true
	if err := s.run(ctx); err != nil {
		return nil, err
	}
	for _, c := range s.cases {
		for c.open && c.pairs < calibrationPairs && !s.regressed {
			if err := s.samplePair(ctx, c); err != nil {
				return nil, err
			}
		}
	}
	result := &Calibration{Threshold: opts.Rule.Threshold, BudgetSeconds: opts.Budget.Seconds(), LiveAlarms: []string{}}
	names := map[verdict.ID]string{}
	for _, row := range s.experiment.Report().Rows {
		names[row.ID] = row.Name
		switch {
		case row.Verdict == verdict.Regression && row.N == 0:
			return nil, fmt.Errorf("%s: %s", row.Name, row.Note)
		case row.Verdict == verdict.Regression:
			result.LiveAlarms = append(result.LiveAlarms, row.Name+" in "+row.Unit)
		}
	}
	var ratios [][]float64
	r := replay{opts: opts}
	for _, c := range s.cases {
		for _, comparison := range c.comparisons {
			if noise, recorded := caseNoise(comparison, names[comparison.ID]); recorded != nil {
				result.Cases, ratios = append(result.Cases, noise), append(ratios, recorded)
				r.costs = append(r.costs, c.spent/time.Duration(2*c.pairs*len(c.comparisons)))
			}
		}
	}
	if len(ratios) == 0 {
		return nil, errors.New("no benchmark reported a time; calibrate needs ns/op")
	}
	r.start = resample(ratios)
	opts.log("replaying the gate on these pairs")
	return result, result.replay(ctx, r)
}

// caseNoise also returns the ratio of head to base in each pair.
func caseNoise(c *verdict.Comparison, name string) (CaseNoise, []float64) {
	base, head := c.Samples(benchfile.Time)
	var ratios, logs []float64
	for i := range base {
		if base[i] > 0 && head[i] > 0 {
			ratios, logs = append(ratios, head[i]/base[i]), append(logs, math.Log(head[i]/base[i]))
		}
	}
	return CaseNoise{name, len(ratios), stats.MedianOfUnsorted(base), stats.Noise(logs)}, ratios
}

// resample makes up a replay's times from the measured ratios. For each pair it draws one, and inverts
// it half of the time, so that neither side is slower.
func resample(ratios [][]float64) func(*rand.Rand) func(int, Request) float64 {
	return func(rand *rand.Rand) func(int, Request) float64 {
		return func(c int, r Request) float64 {
			if r.Side == verdict.Base {
				return 1
			}
			ratio := ratios[c][rand.IntN(len(ratios[c]))]
			if rand.IntN(2) == 0 {
				return 1 / ratio
			}
			return ratio
		}
	}
}

func (c *Calibration) replay(ctx context.Context, r replay) (err error) {
	const seed = 1
	if c.Unchanged, err = r.rates(ctx, seed, unchangedRuns, 0); err != nil {
		return err
	}
	if c.Slower, err = r.rates(ctx, seed, slowerRuns, c.Threshold); err != nil {
		return err
	}
	c.Smallest = verdict.Unknown
	// A rate near 97.5%, which the rule aims at, can dip under seenRate by
	// chance, so one miss does not end the search.
	misses := 0
	for _, threshold := range []float64{0.5, 0.3, 0.2, 0.15, 0.1, 0.07, 0.05, 0.04, 0.03, 0.02, 0.01} {
		r.opts.Rule.Threshold = threshold
		rates, err := r.rates(ctx, seed, slowerRuns, threshold)
		if err != nil {
			return err
		}
		if rates.Regression >= seenRate {
			c.Smallest, misses = verdict.Number(threshold), 0
		} else if misses++; misses == 2 || rates.Regression < 0.5 {
			break
		}
	}
	return nil
}
