package gate

import (
	"context"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/shufflebench/shufflebench/harness/internal/benchfile"
	"github.com/shufflebench/shufflebench/harness/internal/gate/verdict"
)

// A replay simulates the gate: the real scheduler and rule run on made-up times, and the clock
// advances only by the cost of each sample.
type replay struct {
	opts  Options
	costs []time.Duration // of one sample, by case
	// start begins a run, and returns a function that gives the time of each sample of case c.
	start func(*rand.Rand) func(c int, r Request) float64
}

// Rates say how a number of replayed runs ended.
type Rates struct {
	Runs         int     `json:"runs"`
	Pass         float64 `json:"pass"`
	Regression   float64 `json:"regression"`
	Inconclusive float64 `json:"inconclusive"`
	Seconds      float64 `json:"seconds"` // the mean budget used
}

// rates replays runs in which one case, a different one each time, is slower by
// that fraction. Only a regression of that case then counts as one.
func (r replay) rates(ctx context.Context, seed uint64, runs int, slowdown float64) (Rates, error) {
	ended := map[verdict.Verdict]float64{}
	var spent time.Duration
	for run := range runs {
		if err := ctx.Err(); err != nil {
			return Rates{}, err
		}
		slow := run % len(r.costs)
		s := r.scheduler(rand.New(rand.NewPCG(seed, uint64(run))), slow, slowdown)
		if err := s.run(ctx); err != nil {
			return Rates{}, err
		}
		result := verdict.Pass
		for i, c := range s.cases {
			v := s.experiment.Comparison(c.IDs[0]).Status().Verdict
			if v == verdict.Regression && (slowdown == 0 || i == slow) {
				result = v
				break
			}
			if v != verdict.Pass {
				result = verdict.Inconclusive
			}
		}
		ended[result]++
		spent += s.spent
	}
	n := float64(runs)
	return Rates{runs, ended[verdict.Pass] / n, ended[verdict.Regression] / n, ended[verdict.Inconclusive] / n, spent.Seconds() / n}, nil
}

func (r replay) scheduler(rand *rand.Rand, slow int, slowdown float64) *scheduler {
	var clock time.Time
	timeOf := r.start(rand)
	plan := &Plan{}
	for c, cost := range r.costs {
		name := strconv.Itoa(c)
		files := [2]*benchfile.File{timeFile(name), timeFile(name)}
		plan.Cases = append(plan.Cases, Case{IDs: []verdict.ID{{Name: name}}, Sample: func(_ context.Context, request Request) (*benchfile.File, error) {
			clock = clock.Add(cost)
			seconds := timeOf(c, request)
			if c == slow && request.Side == verdict.Head {
				seconds *= 1 + slowdown
			}
			files[request.Side].Benchmarks[0].Series[0].Values[0] = seconds
			return files[request.Side], nil
		}})
	}
	opts := r.opts
	opts.Log, opts.Timeout = nil, 0
	return newScheduler(plan, opts, rand, func() time.Time { return clock })
}

// timeFile holds one sample of wall time, to be filled in.
func timeFile(name string) *benchfile.File {
	series := benchfile.Series{Unit: benchfile.Time, Written: "ns/op", Values: []float64{0}}
	return &benchfile.File{Benchmarks: []*benchfile.Benchmark{{Name: name, Series: []benchfile.Series{series}}}}
}
