// Package gate measures two versions in turns until it can judge them.
//
// A [Source] builds two trees and lists their cases in a [Plan]. [Run] samples
// the plan in pairs and returns an [Outcome]; [Outcome.Explain] then finds out
// why the regressions are slower, and [Outcome.Save] keeps the samples.
// [Calibrate] holds a version against itself, and [Bisect] searches a history.
//
// The statistics are in package verdict, and the sources in package source.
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

// The defaults of [Options].
const (
	DefaultBudget  = 5 * time.Minute
	DefaultLayouts = 16
	DefaultTimeout = 2 * time.Minute
)

// Trees are the two versions, indexed by [verdict.Side].
type Trees [2]*checkout.Tree

// Close removes those that exist.
func (t Trees) Close() (err error) {
	for _, tree := range t {
		if tree != nil {
			err = errors.Join(err, tree.Close())
		}
	}
	return err
}

// A Source is one way to measure a version.
type Source interface {
	// Plan links one layout of each version and finds their cases. timeout
	// bounds each benchmark that it has to run for that.
	Plan(ctx context.Context, trees Trees, timeout time.Duration) (*Plan, error)
	// Flags are those that select this source on the command line.
	Flags() []string
}

// A Plan is what two versions have to measure.
type Plan struct {
	Cases    []Case
	Findings []verdict.Finding // benchmarks that were settled without pairs
	// LeftOut counts the benchmarks that the source does not select.
	LeftOut int
	// Narrow returns a source of that benchmark, with as few others as it needs.
	Narrow func(verdict.ID) Source
	// TimeAndCounts sets that field of the rule.
	TimeAndCounts bool
	Notes         []string
}

// A Case is what one fresh process measures: as a rule, one benchmark.
type Case struct {
	// IDs are its benchmarks, if they are known before its first sample.
	IDs []verdict.ID
	// Sample runs the process. The result need only last until the next
	// sample of the same side. The error may be a [Settled].
	Sample func(context.Context, Request) (*benchfile.File, error)
	// Programs are the base's and the head's, if Sample runs Go programs. The
	// gate then links them in more layouts, and may ask for profiles.
	Programs []*checkout.Program
}

// A Request asks for one sample.
type Request struct {
	Side    verdict.Side
	Layout  int    // from 0; past the last, they take turns
	Profile string // if set, where to write a CPU profile
}

// Settled is the error of a sample that makes further ones pointless.
type Settled struct {
	Verdict verdict.Verdict
	Note    string
}

func (s *Settled) Error() string { return s.Note }

// Options say how to sample and judge.
type Options struct {
	Rule    verdict.Rule
	Budget  time.Duration // of sampling; builds and explanations come on top
	Timeout time.Duration // of one sample
	// Pairs take turns among Layouts link orders. A case that looks slower
	// goes on to new ones, up to MostLayouts.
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
	// Code that a change leaves alone then tends to land in the same place on both sides.
	trees[verdict.Head].LayoutSeed = trees[verdict.Base].LayoutSeed
	s, err := prepare(ctx, source, trees, opts)
	if err != nil {
		return nil, err
	}
	s.cutsOff = true
	err = s.run(ctx)
	outcome := s.outcome()
	outcome.trees = trees
	return outcome, err
}

func prepare(ctx context.Context, source Source, trees Trees, opts Options) (*sampler, error) {
	opts.log("preparing the base (%s) and the head (%s)", trees[verdict.Base].Name, trees[verdict.Head].Name)
	plan, err := source.Plan(ctx, trees, opts.Timeout)
	if err != nil {
		return nil, err
	}
	plan.Notes = slices.Concat(trees[verdict.Base].Notes, plan.Notes)
	s := newSampler(plan, opts, rand.New(rand.NewPCG(rand.Uint64(), rand.Uint64())), time.Now)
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
