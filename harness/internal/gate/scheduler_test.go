package gate

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/shufflebench/shufflebench/harness/internal/benchfile"
	"github.com/shufflebench/shufflebench/harness/internal/gate/verdict"
)

// onSharedMachine is a scheduler of 12 noisy cases, the first slower by that fraction.
func onSharedMachine(slowdown float64, adjust func(*Options)) *scheduler {
	r := replayOn(shared.start, 0, 1)
	adjust(&r.opts)
	return r.scheduler(rand.New(rand.NewPCG(1, 2)), 0, slowdown)
}

func finish(t *testing.T, s *scheduler) *Outcome {
	t.Helper()
	if err := s.run(t.Context()); err != nil {
		t.Fatal(err)
	}
	return s.outcome()
}

func undecided(o *Outcome) bool {
	return slices.ContainsFunc(o.Rows, func(row verdict.Row) bool { return row.Verdict == verdict.Inconclusive })
}

func TestARegressionEndsTheRun(t *testing.T) {
	o := finish(t, onSharedMachine(0.3, func(*Options) {}))
	if o.Rows[0].Verdict != verdict.Regression || !o.Stopped || !undecided(o) || o.Seconds > 35 {
		t.Errorf("after %.0f s: %+v", o.Seconds, o.Report)
	}
	o = finish(t, onSharedMachine(0.3, func(opts *Options) { opts.KeepGoing = true }))
	if o.Verdict != verdict.Regression || o.Stopped || undecided(o) {
		t.Errorf("keeping going: %+v", o.Report)
	}
}

func TestALargeSlowdownIsFoundAmongManyBenchmarks(t *testing.T) {
	r := replayOn(shared.start, 0, 1)
	r.costs = slices.Repeat(r.costs[:1], 300) // a round takes over a quarter of the budget
	r.start = func(rand *rand.Rand) func(int, Request) float64 {
		next := shared.start(rand)
		return func(int, Request) float64 { return next() }
	}
	if o := finish(t, r.scheduler(rand.New(rand.NewPCG(1, 2)), 0, 1)); o.Rows[0].Verdict != verdict.Regression {
		t.Errorf("after %.0f s: %+v", o.Seconds, o.Rows[0])
	}
}

func TestTheBudgetThatAShortRunAsksForIsEnough(t *testing.T) {
	run := func(seed uint64, budget time.Duration) *Outcome {
		r := replayOn(shared.start, 0, 1)
		r.opts.Budget = budget
		return finish(t, r.scheduler(rand.New(rand.NewPCG(seed, 2)), 0, 0))
	}
	const runs = 40
	missed := 0
	for seed := range uint64(runs) {
		var o *Outcome
		for _, budget := range []time.Duration{time.Second, 30 * time.Second} {
			if o = run(seed, budget); o.Verdict != verdict.Inconclusive || len(o.Rows) != 12 || o.Seconds > budget.Seconds()+0.26 || o.NeedsBudget() <= budget {
				t.Fatalf("with %v: %+v", budget, o)
			}
		}
		// Only the longer run's forecast is held: one pair of a few cases says nothing of the noise.
		if again := run(seed, o.NeedsBudget()); again.Verdict != verdict.Pass || o.NeedsSeconds > 5*again.Seconds {
			missed++
		}
	}
	if missed > runs/10 {
		t.Errorf("in %d of %d runs the budget that was asked for was too short, or five times too long", missed, runs)
	}
}

func TestOneSlowCaseDoesNotTakeTheBudget(t *testing.T) {
	r := replayOn(shared.start, 0, 1)
	r.costs[5] = 20 * time.Second
	r.opts.Budget = 8 * time.Minute
	for i, row := range finish(t, r.scheduler(rand.New(rand.NewPCG(1, 2)), 0, 0)).Rows {
		if decided := row.Verdict != verdict.Inconclusive; decided == (i == 5) {
			t.Errorf("case %d: %s after %d pairs", i, row.Verdict, row.N)
		}
	}
}

func TestAPairEndsWithTheBudget(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		hangs := func(ctx context.Context, _ Request) (*benchfile.File, error) {
			<-ctx.Done()
			return nil, context.Cause(ctx)
		}
		s := newScheduler(&Plan{Cases: []Case{{IDs: []verdict.ID{{Name: "A"}}, Sample: hangs}}}, Options{Budget: time.Minute}, rand.New(rand.NewPCG(1, 2)), time.Now)
		s.enforcesBudget = true
		if o := finish(t, s); o.Verdict != verdict.Inconclusive || o.Seconds != (time.Minute+overtime).Seconds() {
			t.Errorf("after %v s: %+v", o.Seconds, o.Report)
		}
	})
}

func TestEitherSideGoesFirst(t *testing.T) {
	s := onSharedMachine(0, func(*Options) {})
	var calls, headFirst float64
	for _, c := range s.cases {
		sample := c.Sample
		c.Sample = func(ctx context.Context, r Request) (*benchfile.File, error) {
			if calls++; int(calls)%2 == 1 && r.Side == verdict.Head {
				headFirst++
			}
			return sample(ctx, r)
		}
	}
	finish(t, s)
	if share := headFirst / (calls / 2); share < 0.42 || share > 0.58 {
		t.Errorf("the head went first in %.0f of %.0f pairs", headFirst, calls/2)
	}
}

func TestAFailedSampleEndsTheRunAtOnce(t *testing.T) {
	broken := errors.New("disk on fire")
	for _, failure := range []error{&VerdictError{verdict.Regression, "wrong output"}, broken} {
		s := onSharedMachine(0, func(*Options) {})
		s.cases[3].Sample = func(context.Context, Request) (*benchfile.File, error) { return nil, failure }
		err := s.run(t.Context())
		o := s.outcome()
		if o.Seconds > 12*0.26 || len(o.Rows) != 12 || errors.Is(err, broken) == (o.Verdict == verdict.Regression) {
			t.Errorf("%v: got %v and %+v", failure, err, o)
		}
	}
}

func TestSearch(t *testing.T) {
	const commits = 16
	for culprit := 1; culprit < commits; culprit++ {
		for broken := range commits - 1 { // 0 is never asked about
			steps := 0
			good, bad, _ := search(commits, func(i int) (verdict.Verdict, error) {
				steps++
				switch {
				case i == broken:
					return verdict.Skipped, nil
				case i >= culprit:
					return verdict.Regression, nil
				}
				return verdict.Pass, nil
			})
			wantGood, wantBad := culprit-1, culprit
			if broken == wantGood && broken > 0 {
				wantGood--
			} else if broken == wantBad {
				wantBad++
			}
			if good != wantGood || bad != wantBad || steps > 5 {
				t.Errorf("culprit %d, broken %d: got %d..%d in %d steps", culprit, broken, good, bad, steps)
			}
		}
	}
}
