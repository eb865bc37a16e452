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
	"github.com/shufflebench/shufflebench/harness/internal/slicex"
)

const (
	// For the first earlyRounds, no case gets more than one pair a round. They are enough
	// to find wrong outputs and changed counts, so those are found in every case first.
	earlyRounds = 2
	// After that, a case that looks slower gets slowerPairs a round. It gets more for as long as
	// each pair's head takes farSlowerRatio times as long as its base, so that a large
	// slowdown need not wait for many rounds of many benchmarks.
	slowerPairs    = 4
	farSlowerRatio = 1.25
	// Once a regression is certain, other cases that look slower get graceShare of the budget.
	graceShare = 0.05
	// No case gets more than mostOverMedian times the time of the median open one, unless
	// it looks slower. Otherwise one slow benchmark would leave all undecided.
	mostOverMedian = 8
	// overtime is how long a pair may run on past the budget.
	overtime      = 5 * time.Second
	progressEvery = 30 * time.Second
	linkBatch     = 16 // layouts
)

// A caseState is a case and how far its sampling has come.
type caseState struct {
	Case
	comparisons []*verdict.Comparison // of its benchmarks that are still undecided
	pairs       int
	spent       time.Duration
	open        bool // it needs more pairs
	looksSlower bool
	farSlower   bool // in its last pair
	// layouts are linked so far. extraLayouts counts those that it has used beyond Options.Layouts.
	layouts, extraLayouts int
}

// A scheduler decides which case gets the next pair, and when to stop.
type scheduler struct {
	Options
	plan       *Plan
	trees      Trees
	experiment *verdict.Experiment
	cases      []*caseState
	rand       *rand.Rand
	now        func() time.Time
	// keepsSampling makes it sample decided cases too, until the budget is spent.
	keepsSampling bool
	// enforcesBudget makes it cancel a pair that runs past the budget, by the real clock.
	enforcesBudget bool

	spent         time.Duration
	deadline      time.Duration // sampling stops when spent reaches it
	regressed     bool
	loggedLayouts int // the most that the log has announced
	notFinite     []string
}

func newScheduler(plan *Plan, opts Options, rand *rand.Rand, now func() time.Time) *scheduler {
	opts.Rule.TimeAndCounts = plan.TimeAndCounts
	s := &scheduler{Options: opts, plan: plan, experiment: verdict.NewExperiment(opts.Rule), rand: rand, now: now, deadline: opts.Budget}
	for _, c := range plan.Cases {
		s.cases = append(s.cases, &caseState{Case: c, open: true})
		for _, id := range c.IDs {
			s.experiment.Comparison(id) // rows keep the plan's order, not that of sampling
		}
	}
	for _, f := range plan.Findings {
		s.addFinding(f)
	}
	return s
}

func (s *scheduler) addFinding(f verdict.Finding) {
	s.experiment.AddFinding(f)
	if f.Verdict == verdict.Regression {
		s.noteRegression(0)
	}
}

// noteRegression leaves no more than grace for sampling, since the verdict is now fixed.
func (s *scheduler) noteRegression(grace time.Duration) {
	s.regressed = true
	if !s.KeepGoing {
		s.deadline = min(s.deadline, s.spent+grace)
	}
}

// run samples in rounds. A round visits each open case once, in random order.
func (s *scheduler) run(ctx context.Context) error {
	reported := s.spent
	for round := 0; s.spent < s.deadline; round++ {
		queue := slicex.Where(s.cases, func(c *caseState) bool { return c.open && (!s.regressed || s.KeepGoing || c.looksSlower) })
		if len(queue) == 0 {
			break
		}
		if s.spent-reported >= progressEvery {
			s.log("%v of %v spent, %d of %d cases open", s.spent.Round(time.Second), s.Budget, len(queue), len(s.cases))
			reported = s.spent
		}
		queue = withinShare(queue)
		s.rand.Shuffle(len(queue), func(a, b int) { queue[a], queue[b] = queue[b], queue[a] })
		for _, c := range queue {
			for taken := 0; c.open && s.spent < s.deadline && s.deservesPair(c, round, taken); taken++ {
				if err := s.samplePair(ctx, c); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// deservesPair tells whether a case that has taken so many pairs in this round gets another.
func (s *scheduler) deservesPair(c *caseState, round, taken int) bool {
	return taken == 0 || c.looksSlower && round >= earlyRounds && !s.keepsSampling && (taken < slowerPairs || c.farSlower)
}

// withinShare drops the cases that have had more than their share of the time.
func withinShare(queue []*caseState) []*caseState {
	spent := make([]time.Duration, len(queue))
	for i, c := range queue {
		spent[i] = c.spent
	}
	slices.Sort(spent)
	share := mostOverMedian * spent[(len(spent)-1)/2]
	return slices.DeleteFunc(queue, func(c *caseState) bool { return c.spent > share && !c.looksSlower })
}

// nextLayout gives each pair a layout of its own until Options.Layouts are used, and then repeats
// them. If one side was lucky in those layouts, each repeat would count that luck as more evidence. So
// a case that has looked slower gets new ones, up to Options.MostLayouts.
func (s *scheduler) nextLayout(c *caseState) (layout, most int) {
	if c.pairs < s.Layouts || !c.looksSlower && c.extraLayouts == 0 || s.MostLayouts <= s.Layouts {
		return c.pairs % max(1, s.Layouts), s.Layouts
	}
	c.extraLayouts++
	return s.Layouts + c.extraLayouts - 1, s.MostLayouts
}

// link makes sure that the layout exists. It links in batches, so that a case that is soon decided
// costs few links.
func (s *scheduler) link(ctx context.Context, c *caseState, layout, most int) error {
	if len(c.Programs) == 0 || layout < c.layouts || c.layouts >= most {
		return nil
	}
	if c.layouts = earlyRounds; layout > 0 {
		c.layouts = layout + linkBatch - layout%linkBatch
	}
	c.layouts = min(c.layouts, most)
	if c.layouts > max(s.loggedLayouts, earlyRounds) {
		s.loggedLayouts = c.layouts
		s.log("linking each version in %d layouts", c.layouts)
	}
	return checkout.Link(ctx, c.layouts, c.Programs...)
}

// takePair runs both sides back to back. A coin chooses which goes first.
func (s *scheduler) takePair(ctx context.Context, c Case, layout int, profile [2]string) (files [2]*benchfile.File, err error) {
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

func (s *scheduler) samplePair(ctx context.Context, c *caseState) error {
	layout, most := s.nextLayout(c)
	if err := s.link(ctx, c, layout, most); err != nil {
		return err
	}
	if s.enforcesBudget {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, s.Budget-s.spent+overtime, errBudgetSpent)
		defer cancel()
	}
	start := s.now()
	files, err := s.takePair(ctx, c.Case, layout, [2]string{})
	took := s.now().Sub(start)
	s.spent, c.spent = s.spent+took, c.spent+took
	if errors.Is(err, errBudgetSpent) {
		s.log("the budget ran out in the middle of a pair")
		return nil
	}
	if decided, ok := errors.AsType[*VerdictError](err); ok {
		c.open, c.comparisons = false, nil
		for _, id := range c.IDs {
			s.addFinding(verdict.Finding{ID: id, Verdict: decided.Verdict, Note: decided.Note})
		}
		return nil
	}
	if err == nil && c.pairs == 0 {
		err = s.startComparisons(c, files)
	}
	if err != nil {
		return err
	}
	for _, comparison := range c.comparisons {
		base, head := find(files[verdict.Base], comparison.ID), find(files[verdict.Head], comparison.ID)
		if base == nil || head == nil {
			return fmt.Errorf("%s was in the first sample and is missing from a later one; every run must print the same benchmarks", comparison.ID.Qualified())
		}
		comparison.Add(base, head)
	}
	s.notFinite = append(append(s.notFinite, files[verdict.Base].NotFinite...), files[verdict.Head].NotFinite...)
	c.pairs++
	s.update(c)
	return nil
}

// find returns the first benchmark with that ID, or nil.
func find(f *benchfile.File, id verdict.ID) *benchfile.Benchmark {
	for _, b := range f.Benchmarks {
		if b.Name == id.Name && verdict.IDOf(b) == id {
			return b
		}
	}
	return nil
}

// startComparisons learns from a case's first pair which benchmarks it holds.
func (s *scheduler) startComparisons(c *caseState, files [2]*benchfile.File) error {
	base, head := files[verdict.Base], files[verdict.Head]
	s.experiment.Declare(base.Units)
	s.experiment.Declare(head.Units)
	for _, b := range head.Benchmarks {
		id := verdict.IDOf(b)
		switch {
		case find(head, id) != b:
			return fmt.Errorf("%s is printed twice under different headers; give each benchmark a name of its own", id.Qualified())
		case find(base, id) == nil && base.Skips(id.Name):
			s.addFinding(verdict.Finding{ID: id, Verdict: verdict.NotComparable, Note: "the base skips it"})
		case find(base, id) == nil:
			s.addFinding(verdict.Finding{ID: id, Verdict: verdict.Added})
		default:
			c.comparisons = append(c.comparisons, s.experiment.Comparison(id))
		}
		for _, key := range [...]string{"goos", "goarch", "cpu"} {
			if value := b.Config[key]; value != "" {
				s.experiment.Header[key] = value
			}
		}
	}
	if len(c.comparisons) == 0 {
		return fmt.Errorf("%s and %s have no benchmark in common; both must print the same names", base.Name, head.Name)
	}
	for _, b := range base.Benchmarks {
		if id := verdict.IDOf(b); find(head, id) == nil {
			s.addFinding(verdict.Finding{ID: id, Verdict: verdict.Removed})
		}
	}
	for _, name := range head.Skipped {
		if slices.Contains(base.Skipped, name) {
			s.addFinding(verdict.Finding{ID: verdict.ID{Name: name}, Verdict: verdict.Skipped})
		}
	}
	return nil
}

// update closes a case once all of its benchmarks are decided. A process that measures several keeps
// running them all, but a decided one ignores further pairs, so that its verdict cannot change.
func (s *scheduler) update(c *caseState) {
	c.looksSlower, c.farSlower = false, false
	c.comparisons = slices.DeleteFunc(c.comparisons, func(comparison *verdict.Comparison) bool {
		status := comparison.Status()
		if s.keepsSampling || status.Verdict == verdict.Inconclusive {
			c.looksSlower = c.looksSlower || status.LooksSlower
			if base, head := comparison.Samples(benchfile.Time); len(base) > 0 {
				c.farSlower = c.farSlower || head[len(head)-1] > farSlowerRatio*base[len(base)-1]
			}
			return false
		}
		if s.Log != nil { // a replay should not pay for the arguments
			s.log("%s: %s after %d pairs", comparison.ID.Qualified(), status.Verdict, c.pairs)
		}
		if status.Verdict == verdict.Regression {
			s.noteRegression(time.Duration(graceShare * float64(s.Budget)))
		}
		return true
	})
	c.open = len(c.comparisons) > 0
}
