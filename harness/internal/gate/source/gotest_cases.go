package source

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/shufflebench/shufflebench/harness/internal/benchfile"
	"github.com/shufflebench/shufflebench/harness/internal/gate"
	"github.com/shufflebench/shufflebench/harness/internal/gate/checkout"
	"github.com/shufflebench/shufflebench/harness/internal/gate/gobench"
	"github.com/shufflebench/shufflebench/harness/internal/gate/verdict"
)

// profileStretch times as many iterations run in a profiled sample, since the profiler ticks only
// every 10 ms.
const profileStretch = 8

// id names a benchmark as go test prints it under our -test.cpu.
func (p *packagePair) id(name string) verdict.ID {
	name = strings.TrimPrefix(name, "Benchmark")
	if procs := runtime.GOMAXPROCS(0); procs > 1 {
		name += "-" + strconv.Itoa(procs)
	}
	return verdict.ID{Package: p.name, Name: name}
}

// addPackage gives every selected benchmark of a package a case or a finding.
func (p *planner) addPackage(ctx context.Context, pair *packagePair) error {
	if pair.runners[verdict.Head] != nil {
		if err := pair.findCounts(ctx, p.length); err != nil {
			return fmt.Errorf("%s: %w", pair.name, err)
		}
	}
	var both []string
	for _, name := range pair.names() {
		if v, note := pair.verdictWithoutSamples(name); v == "" {
			both = append(both, name)
		} else {
			p.addFinding(pair.id(name), v, note)
		}
	}
	if len(both) == 0 {
		return nil
	}
	scopes, err := pair.findScopes(ctx, both)
	if err != nil {
		return fmt.Errorf("%s: %w", pair.name, err)
	}
	for _, name := range both {
		id, in := pair.id(name), scopes[name]
		if in == noScope {
			p.addFinding(id, verdict.NotComparable, "it depends on other benchmark code that runs well on one side only")
			continue
		}
		if p.narrowed[id] = p.narrow(pair, in.group(name)); in != alone {
			p.dependent = append(p.dependent, id.Name)
		}
		members := slices.DeleteFunc(slices.Clone(both), func(other string) bool { return scopes[other] != in || in.group(other) != in.group(name) })
		if members[0] == name {
			// Benchmarks that only run to prepare for the members keep the short counts with which the
			// scope was checked.
			request := in.request(both, members[len(members)-1], pair.counts)
			for _, member := range members {
				request.Counts[member] = pair.sampleCounts[member]
			}
			p.addCase(pair, request, members)
		}
	}
	return nil
}

func (p *planner) addFinding(id verdict.ID, v verdict.Verdict, note string) {
	p.plan.Findings = append(p.plan.Findings, verdict.Finding{ID: id, Verdict: v, Note: note})
}

// narrow selects one group of a package's benchmarks, or without a name all of them.
func (p *planner) narrow(pair *packagePair, name string) gate.Selection {
	selection := gate.Selection{Packages: []string{pair.pattern}, Bench: p.Bench}
	if name != "" {
		levels := strings.Split(name, "/")
		levels[0], _, _ = strings.Cut(levels[0], "#") // the hook's mark on a function that runs twice
		for i, level := range levels {
			levels[i] = exactly(level)
		}
		selection.Bench = regexp.MustCompile(strings.Join(levels, "/"))
	}
	return selection
}

// names lists every benchmark that a run or the source shows. Those that the head measured come first,
// in the order in which they ran. A parent is left out if it has sub-benchmarks and no result of its
// own.
func (p *packagePair) names() (names []string) {
	covered := map[string]bool{}
	add := func(name string) {
		if !covered[name] {
			names = append(names, name)
		}
		for ; name != ""; name = gobench.Parent(name) {
			covered[name] = true
		}
	}
	all := []*gobench.Run{p.runs[verdict.Head], p.runs[verdict.Base], p.ownRun}
	for _, run := range all {
		for _, o := range run.Results() {
			if !slices.Contains(names, o.Name) { // "A/x" may be a result beside "A/x/y"
				delete(covered, o.Name)
			}
			add(o.Name)
		}
	}
	for _, run := range all {
		for _, o := range run.With(gobench.Failed, gobench.Skipped) {
			add(o.Name)
		}
	}
	for _, function := range slices.Concat(p.packages[verdict.Head].selected, p.packages[verdict.Base].selected) {
		// A function that ran, but has no selected sub-benchmark, needs no row.
		if p.runs[verdict.Head].Nearest(function) == nil {
			add(function)
		}
	}
	return names
}

// verdictWithoutSamples judges a benchmark that does not run on both sides. For one that does, it
// returns "".
func (p *packagePair) verdictWithoutSamples(name string) (verdict.Verdict, string) {
	base, head := p.runs[verdict.Base], p.runs[verdict.Head]
	function, _, _ := strings.Cut(gobench.Function(name), "#")
	inHead := slices.Contains(p.packages[verdict.Head].selected, function)
	inBase := slices.Contains(p.packages[verdict.Base].selected, function) && !p.ownRun.Lacks(name)
	switch {
	case !inHead:
		return verdict.Removed, "the head's source lacks it, or a build constraint leaves it out"
	case head == nil:
		return verdict.NotComparable, p.noBinary
	case p.unstable[name]:
		return verdict.NotComparable, "its name changes from run to run"
	case head.Lacks(name):
		return verdict.Removed, "the head no longer runs it"
	case head.Measured(name) == nil && (base.Measured(name) != nil || p.ownRun.Measured(name) != nil):
		return verdict.Removed, "in the head, " + head.Explain(name)
	case head.Measured(name) == nil:
		return verdict.Skipped, head.Explain(name)
	case base.Measured(name) != nil && base.EndedBadly():
		return verdict.NotComparable, "in the base, " + base.Failure().Error()
	case base.Measured(name) != nil:
		return "", ""
	case !inBase, base.Lacks(name) && p.ownRun.Measured(name) == nil:
		return verdict.Added, ""
	case base == nil:
		return verdict.NotComparable, p.noBinary
	case p.dropped[function] != "":
		return verdict.NotComparable, notBuilding + p.dropped[function]
	}
	return verdict.NotComparable, "in the base, " + base.Explain(name)
}

func (p *planner) addCase(pair *packagePair, request gobench.Request, members []string) {
	c := gate.Case{Programs: []*checkout.Program{pair.runners[verdict.Base].Program, pair.runners[verdict.Head].Program}}
	for _, name := range members {
		c.IDs = append(c.IDs, pair.id(name))
	}
	c.Sample = func(ctx context.Context, r gate.Request) (*benchfile.File, error) {
		request := gobench.Request{Counts: maps.Clone(request.Counts), Layout: r.Layout, Profile: r.Profile}
		if r.Profile != "" {
			for _, name := range members {
				request.Counts[name] *= profileStretch
			}
		}
		run, err := pair.runners[r.Side].run(ctx, request, 0) // ctx has the sample's timeout
		if err != nil {
			return nil, err
		}
		if err := run.Failure(); err != nil {
			return nil, err
		}
		cpu, units := run.Declared()
		file := &benchfile.File{Name: pair.name, Units: units}
		config := map[string]string{"goos": runtime.GOOS, "goarch": runtime.GOARCH, "pkg": pair.name, "cpu": cpu}
		for i, name := range members {
			o := run.Measured(name)
			if o == nil {
				return nil, errors.New("it ran at first, but now " + run.Explain(name))
			}
			o.AddTo(file, c.IDs[i].Name, config)
		}
		return file, nil
	}
	p.plan.Cases = append(p.plan.Cases, c)
}
