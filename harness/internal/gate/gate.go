// Package gate measures two versions in turns until it can judge them.
//
// [WithTrees] checks out the two [Versions]. A [Source] builds those [Trees] and lists
// their cases in a [Plan]. [Run] samples the plan in pairs, profiles any regression, and
// returns an [Outcome], whose samples [Outcome.Save] keeps. [Calibrate] compares a
// version with itself, and [Bisect] searches a history.
//
// The gate knows nothing of shuffles. Package source has the sources, package verdict
// judges the samples, and package display prints the results.
package gate

import (
	"context"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"time"

	"github.com/shufflebench/shufflebench/harness/internal/benchfile"
	"github.com/shufflebench/shufflebench/harness/internal/gate/checkout"
	"github.com/shufflebench/shufflebench/harness/internal/gate/verdict"
)

// The defaults of [Options].
const (
	DefaultBudget      = 5 * time.Minute
	DefaultLayouts     = 16
	DefaultTimeout     = 2 * time.Minute
	DefaultProfileTime = 15 * time.Second
)

// A Source is one way to measure a version.
type Source interface {
	// Plan builds each version once and lists the selected cases. If it must run a
	// benchmark for that, timeout limits the run.
	Plan(ctx context.Context, trees Trees, selection Selection, timeout time.Duration) (*Plan, error)
}

// A Selection says which of a source's benchmarks to measure.
type Selection struct {
	Packages []string // only for testing.B benchmarks
	Bench    *regexp.Regexp
}

// A Plan is what two versions have to measure.
type Plan struct {
	Cases    []Case
	Findings []verdict.Finding // benchmarks whose verdict needs no samples
	// LeftOut counts the benchmarks that the source does not select.
	LeftOut int
	// Narrow selects only that benchmark, and any that it depends on.
	Narrow func(verdict.ID) Selection
	// TimeAndCounts sets [verdict.Rule.TimeAndCounts].
	TimeAndCounts bool
	Notes         []string
}

// A Case is what one fresh process measures: as a rule, one benchmark.
type Case struct {
	// IDs are its benchmarks, if they are known before its first sample.
	IDs []verdict.ID
	// Sample runs the process. The result need only last until the next
	// sample of the same side. The error may be a [VerdictError].
	Sample func(context.Context, Request) (*benchfile.File, error)
	// Programs are the base's and the head's, if Sample runs Go programs. The
	// gate then links them in more layouts, and may ask for profiles.
	Programs []*checkout.Program
}

// A Request asks for one sample.
type Request struct {
	Side    verdict.Side
	Layout  int    // from 0; it wraps around after the last that is linked
	Profile string // if set, where to write a CPU profile
}

// A VerdictError is a sample's failure that decides its case, such as a wrong output. It does not end
// the run as other errors do.
type VerdictError struct {
	Verdict verdict.Verdict
	Note    string
}

func (e *VerdictError) Error() string { return e.Note }

// Options say what to sample, and how to sample and judge it.
type Options struct {
	Select      Selection
	Rule        verdict.Rule
	Budget      time.Duration // of sampling; builds and explanations come on top
	Timeout     time.Duration // of one sample
	ProfileTime time.Duration // for all regressions together
	// A layout is a binary linked with its functions in one random order. Pairs cycle through this
	// many. A case that looks slower gets new ones, up to MostLayouts.
	Layouts, MostLayouts int
	// KeepGoing decides every case, even once one has fixed the verdict.
	KeepGoing bool
	// Log, if set, gets a line for each step.
	Log func(format string, args ...any)
}

func (o Options) log(format string, args ...any) {
	if o.Log != nil {
		o.Log(format, args...)
	}
}

// Run builds both trees and samples them until every case is decided, a
// regression is certain, or the budget is spent. If sampling fails or ctx ends,
// the outcome of the pairs so far comes with the error.
func Run(ctx context.Context, source Source, trees Trees, opts Options) (*Outcome, error) {
	// With the same seeds, code that the change left alone tends to land in the same place on both
	// sides.
	trees[verdict.Head].LayoutSeed = trees[verdict.Base].LayoutSeed
	s, err := prepare(ctx, source, trees, opts)
	if err != nil {
		return nil, err
	}
	s.enforcesBudget = true
	err = s.run(ctx)
	outcome := s.outcome()
	if err == nil {
		err = outcome.explain(ctx)
	}
	return outcome, err
}

func prepare(ctx context.Context, source Source, trees Trees, opts Options) (*scheduler, error) {
	opts.log("preparing the base (%s) and the head (%s)", trees[verdict.Base].Name, trees[verdict.Head].Name)
	plan, err := source.Plan(ctx, trees, opts.Select, opts.Timeout)
	if err != nil {
		return nil, err
	}
	plan.Notes = slices.Concat(trees[verdict.Base].Notes, plan.Notes)
	s := newScheduler(plan, opts, rand.New(rand.NewPCG(rand.Uint64(), rand.Uint64())), time.Now)
	s.trees = trees
	s.experiment.Header["gate-base"] = trees[verdict.Base].Name
	s.experiment.Header["gate-head"] = trees[verdict.Head].Name
	return s, nil
}

// WithTimeout limits one run of a benchmark, if timeout is not zero.
func WithTimeout(ctx context.Context, timeout time.Duration) (context.Context, context.CancelFunc) {
	if timeout == 0 {
		return ctx, func() {}
	}
	return context.WithTimeoutCause(ctx, timeout, fmt.Errorf("still running after %v; raise --timeout if that is right", timeout))
}
