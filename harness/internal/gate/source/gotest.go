package source

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/shufflebench/shufflebench/harness/internal/gate"
	"github.com/shufflebench/shufflebench/harness/internal/gate/gobench"
	"github.com/shufflebench/shufflebench/harness/internal/gate/verdict"
	"github.com/shufflebench/shufflebench/internal/abridge"
)

// DefaultBenchtime is the length of a sample of a testing.B benchmark.
const DefaultBenchtime = "50ms"

// GoTestLayouts is more than the gate's default, since code placement affects a tight loop more than a
// whole job, and a test binary is quick to link.
const GoTestLayouts = 32

// GoTestMostLayouts is the limit for a benchmark that looks slower.
const GoTestMostLayouts = 256

// GoTest measures a repository's own testing.B benchmarks. Its fields mean
// what the flags of "go test" mean.
type GoTest struct {
	Skip, Tags string
	// Benchtime is "100x", or a duration from which one iteration count is
	// fixed for both sides.
	Benchtime string
	// OwnBenchmarks leaves the base its own benchmark code and data. Otherwise
	// it gets the head's.
	OwnBenchmarks bool
}

// A planner makes the plan of a [GoTest].
type planner struct {
	GoTest
	gate.Selection
	bench, skip gobench.Pattern
	length      sampleLength
	trees       gate.Trees
	timeout     time.Duration

	plan     *gate.Plan
	narrowed map[verdict.ID]gate.Selection
	// shared are the files that the base took from the head, as paths from the root.
	shared []string
	// dependent are the benchmarks that must run after others in the same process.
	dependent []string
}

// Plan implements [gate.Source].
func (g GoTest) Plan(ctx context.Context, trees gate.Trees, selection gate.Selection, timeout time.Duration) (_ *gate.Plan, err error) {
	p := &planner{GoTest: g, Selection: selection, trees: trees, timeout: timeout, narrowed: map[verdict.ID]gate.Selection{}}
	p.plan = &gate.Plan{Narrow: func(id verdict.ID) gate.Selection { return p.narrowed[id] }}
	if p.length, err = parseSampleLength(g.Benchtime); err != nil {
		return nil, err
	}
	if p.bench, err = gobench.ParsePattern(p.Bench.String()); err != nil {
		return nil, fmt.Errorf("--bench: %w", err)
	}
	if p.skip, err = gobench.ParsePattern(g.Skip); err != nil {
		return nil, fmt.Errorf("--skip: %w", err)
	}
	pairs, err := p.findPairs(ctx)
	if err != nil {
		return nil, err
	}
	if err := p.build(ctx, pairs); err != nil {
		return nil, err
	}
	for _, pair := range pairs {
		if err := p.addPackage(ctx, pair); err != nil {
			return nil, err
		}
	}
	if len(p.plan.Cases)+len(p.plan.Findings) == 0 {
		return nil, fmt.Errorf("no benchmark in %s matches --bench %q (%d left out by --bench, --skip or a build constraint)", strings.Join(p.Packages, " "), p.Bench, p.plan.LeftOut)
	}
	p.addNotes(pairs)
	return p.plan, nil
}

// findPairs matches up the packages in which either side has a selected benchmark.
func (p *planner) findPairs(ctx context.Context) (pairs []*packagePair, err error) {
	for _, side := range []verdict.Side{verdict.Head, verdict.Base} {
		packages, err := p.find(ctx, side, p.Packages...)
		if err != nil {
			return nil, err
		}
		for _, found := range packages {
			at := slices.IndexFunc(pairs, func(pair *packagePair) bool { return pair.pattern == found.pattern })
			if at < 0 {
				at, pairs = len(pairs), append(pairs, newPackagePair(found, pairs))
			}
			if pairs[at].packages[side] = found; side == verdict.Head {
				p.plan.LeftOut += found.leftOut
			}
		}
	}
	return slices.DeleteFunc(pairs, func(pair *packagePair) bool {
		return len(pair.packages[verdict.Base].selected)+len(pair.packages[verdict.Head].selected) == 0
	}), nil
}

func (p *planner) addNotes(pairs []*packagePair) {
	notes := &p.plan.Notes
	for _, pair := range pairs {
		if base, head := pair.runners[verdict.Base], pair.runners[verdict.Head]; base != nil && head != nil {
			if note := toolchainNote(base.Program.Module, head.Program.Module); !slices.Contains(*notes, note) {
				*notes = append(*notes, note)
			}
		}
	}
	if len(p.shared) > 0 {
		*notes = append(*notes, fmt.Sprintf("Both sides ran the head's benchmark code and data (%s); with --own-benchmarks each runs its own.", abridge.List(p.shared, 8)))
	}
	if len(p.dependent) > 0 {
		*notes = append(*notes, fmt.Sprintf("Timed after the benchmarks before them, since alone they cost something else: %s.", abridge.List(p.dependent, 8)))
	}
}
