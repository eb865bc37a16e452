package gate

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/shufflebench/shufflebench/harness/internal/benchfile"
	"github.com/shufflebench/shufflebench/harness/internal/gate/checkout"
	"github.com/shufflebench/shufflebench/harness/internal/gate/verdict"
)

const (
	// earlyRounds settle wrong outputs and exact counts. Every case has had
	// them before any gets more than its turn.
	earlyRounds = 2
	linkBatch   = 16
	// suspectPairs is a round's share for a case that looks slower; others get one.
	suspectPairs = 4
	// A suspect keeps its turn while each pair's time is farSlower, so that a
	// large slowdown need not wait for many rounds of many benchmarks.
	farSlower = 1.25
	// graceShare of the budget goes to the other suspects once a regression is certain.
	graceShare    = 0.05
	progressEvery = 30 * time.Second
	// No case gets more than mostOverMedian times the time of the median open one, unless
	// it looks slower. Otherwise one slow benchmark would leave all undecided.
	mostOverMedian = 8
	// overtime is how long a pair may run on past the budget.
	overtime = 5 * time.Second
)

// A job is a case and what is known of it.
type job struct {
	Case
	trials  []*verdict.Comparison
	layouts int
	pairs   int
	spent   time.Duration
	suspect bool
	far     bool // its last pair was far slower
	open    bool // it needs more pairs
	// fresh counts the layouts that it has had beyond those that take turns.
	fresh int
}

type sampler struct {
	Options
	plan       *Plan
	experiment *verdict.Experiment
	jobs       []*job
	rand       *rand.Rand
	now        func() time.Time
	// endless samples decided cases too, until the budget is spent.
	endless bool
	// cutsOff ends a pair that runs past the budget, by the real clock.
	cutsOff bool

	spent       time.Duration
	deadline    time.Duration // on spent
	regressed   bool
	mostLayouts int // that the log has announced
	notFinite   []string
}

func newSampler(plan *Plan, opts Options, rand *rand.Rand, now func() time.Time) *sampler {
	opts.Rule.TimeAndCounts = plan.TimeAndCounts
	s := &sampler{Options: opts, plan: plan, experiment: verdict.NewExperiment(opts.Rule), rand: rand, now: now, deadline: opts.Budget}
	for _, c := range plan.Cases {
		s.jobs = append(s.jobs, &job{Case: c, open: true})
		for _, id := range c.IDs {
			s.experiment.Comparison(id) // rows keep the plan's order, not that of sampling
		}
	}
	for _, f := range plan.Findings {
		s.settle(f)
	}
	return s
}

func (s *sampler) settle(f verdict.Finding) {
	s.experiment.AddFinding(f)
	if f.Verdict == verdict.Regression {
		s.regressed = true
		if !s.KeepGoing {
			s.deadline = 0
		}
	}
}

// run samples in rounds. A round visits each open case once, in random order.
func (s *sampler) run(ctx context.Context) error {
	queue := make([]*job, 0, len(s.jobs))
	reported := s.spent
	for round := 0; s.spent < s.deadline; round++ {
		queue = slices.DeleteFunc(append(queue[:0], s.jobs...), func(j *job) bool {
			return !j.open || s.regressed && !s.KeepGoing && !j.suspect
		})
		if len(queue) == 0 {
			break
		}
		if s.spent-reported >= progressEvery && s.Log != nil {
			s.log("%v of %v spent, %d of %d cases open", s.spent.Round(time.Second), s.Budget, len(queue), len(s.jobs))
			reported = s.spent
		}
		queue = withinShare(queue)
		s.rand.Shuffle(len(queue), func(a, b int) { queue[a], queue[b] = queue[b], queue[a] })
		for _, j := range queue {
			for turn := 0; j.open && s.spent < s.deadline; turn++ {
				if turn > 0 && (turn >= suspectPairs && !j.far || round < earlyRounds || !j.suspect || s.endless) {
					break
				}
				if err := s.samplePair(ctx, j); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// withinShare drops the jobs that have had more than their share of the time.
func withinShare(queue []*job) []*job {
	spent := make([]time.Duration, len(queue))
	for i, j := range queue {
		spent[i] = j.spent
	}
	slices.Sort(spent)
	share := mostOverMedian * spent[(len(spent)-1)/2]
	return slices.DeleteFunc(queue, func(j *job) bool { return j.spent > share && !j.suspect })
}

// nextLayout gives each pair a layout of its own while there are any. After
// that they take turns, which would turn one side's luck in the layouts into
// ever more evidence. So once a job looks slower, it gets only new ones.
func (s *sampler) nextLayout(j *job) (layout, most int) {
	if j.pairs < s.Layouts || !j.suspect && j.fresh == 0 || s.MostLayouts <= s.Layouts {
		return j.pairs % max(1, s.Layouts), s.Layouts
	}
	j.fresh++
	return s.Layouts + j.fresh - 1, s.MostLayouts
}

// link works in batches, so that a case that is soon decided costs few.
func (s *sampler) link(ctx context.Context, j *job, layout, most int) error {
	if len(j.Programs) == 0 || layout < j.layouts || j.layouts >= most {
		return nil
	}
	if j.layouts = earlyRounds; layout > 0 {
		j.layouts = layout + linkBatch - layout%linkBatch
	}
	j.layouts = min(j.layouts, most)
	if j.layouts > max(s.mostLayouts, earlyRounds) {
		s.mostLayouts = j.layouts
		s.log("linking each version in %d layouts", j.layouts)
	}
	return checkout.Link(ctx, j.layouts, j.Programs...)
}

// takePair runs both sides back to back. A coin chooses which goes first.
func (s *sampler) takePair(ctx context.Context, c Case, layout int, profile [2]string) (files [2]*benchfile.File, err error) {
	first := verdict.Side(s.rand.IntN(2))
	for _, side := range [...]verdict.Side{first, 1 - first} {
		ctx, cancel := WithTimeout(ctx, s.Timeout)
		files[side], err = c.Sample(ctx, Request{side, layout, profile[side]})
		cancel()
		if err != nil && len(c.IDs) > 0 {
			err = fmt.Errorf("%s in the %s: %w", c.IDs[0].Qualified(), side, err)
		}
		if err != nil {
			return files, err
		}
	}
	return files, nil
}

var errBudgetSpent = errors.New("the budget is spent")

func (s *sampler) samplePair(ctx context.Context, j *job) error {
	layout, most := s.nextLayout(j)
	if err := s.link(ctx, j, layout, most); err != nil {
		return err
	}
	if s.cutsOff {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, s.Budget-s.spent+overtime, errBudgetSpent)
		defer cancel()
	}
	start := s.now()
	files, err := s.takePair(ctx, j.Case, layout, [2]string{})
	took := s.now().Sub(start)
	s.spent, j.spent = s.spent+took, j.spent+took
	if errors.Is(err, errBudgetSpent) {
		s.log("the budget ran out in the middle of a pair")
		return nil
	}
	if settled, ok := errors.AsType[*Settled](err); ok {
		j.open, j.trials = false, nil
		for _, id := range j.IDs {
			s.settle(verdict.Finding{ID: id, Verdict: settled.Verdict, Note: settled.Note})
		}
		return nil
	}
	if err == nil && j.pairs == 0 {
		err = s.startTrials(j, files)
	}
	if err != nil {
		return err
	}
	for i, t := range j.trials {
		base, head := find(files[verdict.Base], t.ID, i), find(files[verdict.Head], t.ID, i)
		if base == nil || head == nil {
			return fmt.Errorf("%s was in the first sample and is missing from a later one; every run must print the same benchmarks", t.ID.Qualified())
		}
		t.Add(base, head)
	}
	s.notFinite = append(append(s.notFinite, files[verdict.Base].NotFinite...), files[verdict.Head].NotFinite...)
	j.pairs++
	s.review(j)
	return nil
}

// find looks first where the benchmark usually is.
func find(f *benchfile.File, id verdict.ID, likely int) *benchfile.Benchmark {
	if likely < len(f.Benchmarks) && verdict.IDOf(f.Benchmarks[likely]) == id {
		return f.Benchmarks[likely]
	}
	for _, b := range f.Benchmarks {
		if verdict.IDOf(b) == id {
			return b
		}
	}
	return nil
}

// startTrials learns from a case's first pair which benchmarks it holds.
func (s *sampler) startTrials(j *job, files [2]*benchfile.File) error {
	base, head := files[verdict.Base], files[verdict.Head]
	s.experiment.Declare(base.Units)
	s.experiment.Declare(head.Units)
	for i, b := range head.Benchmarks {
		id := verdict.IDOf(b)
		switch {
		case find(head, id, 0) != b:
			return fmt.Errorf("%s is printed twice under different headers; give each benchmark a name of its own", id.Qualified())
		case find(base, id, i) == nil && base.Skips(id.Name):
			s.settle(verdict.Finding{ID: id, Verdict: verdict.NotComparable, Note: "the base skips it"})
		case find(base, id, i) == nil:
			s.settle(verdict.Finding{ID: id, Verdict: verdict.Added})
		default:
			j.trials = append(j.trials, s.experiment.Comparison(id))
		}
		for _, key := range [...]string{"goos", "goarch", "cpu"} {
			if value := b.Config[key]; value != "" {
				s.experiment.Header[key] = value
			}
		}
	}
	if len(j.trials) == 0 {
		return fmt.Errorf("%s and %s have no benchmark in common; both must print the same names", base.Name, head.Name)
	}
	for i, b := range base.Benchmarks {
		if id := verdict.IDOf(b); find(head, id, i) == nil {
			s.settle(verdict.Finding{ID: id, Verdict: verdict.Removed})
		}
	}
	for _, name := range head.Skipped {
		if slices.Contains(base.Skipped, name) {
			s.settle(verdict.Finding{ID: verdict.ID{Name: name}, Verdict: verdict.Skipped})
		}
	}
	return nil
}

// review closes a job once all of its benchmarks are decided. Where one
// process measures several, each is sampled for as long as any is open, but
// one that is decided takes no more pairs, so that its verdict stands.
func (s *sampler) review(j *job) {
	j.suspect, j.far = false, false
	j.trials = slices.DeleteFunc(j.trials, func(t *verdict.Comparison) bool {
		standing := t.Status()
		if s.endless || standing.Verdict == verdict.Inconclusive {
			j.suspect = j.suspect || standing.LooksSlower
			if base, head := t.Samples(benchfile.Time); len(base) > 0 {
				j.far = j.far || head[len(head)-1] > farSlower*base[len(base)-1]
			}
			return false
		}
		if s.Log != nil {
			s.log("%s: %s after %d pairs", t.ID.Qualified(), standing.Verdict, j.pairs)
		}
		if standing.Verdict == verdict.Regression && !s.regressed {
			s.regressed = true
			if !s.KeepGoing {
				s.deadline = min(s.deadline, s.spent+time.Duration(graceShare*float64(s.Budget)))
			}
		}
		return true
	})
	j.open = len(j.trials) > 0
}
