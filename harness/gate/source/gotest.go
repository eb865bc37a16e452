package source

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/shufflebench/shufflebench/harness/gate"
	"github.com/shufflebench/shufflebench/harness/gate/checkout"
	"github.com/shufflebench/shufflebench/harness/gate/internal/child"
	"github.com/shufflebench/shufflebench/harness/results"
	"github.com/shufflebench/shufflebench/harness/verdict"
)

// DefaultBenchtime is the length of a sample of a testing.B benchmark.
const DefaultBenchtime = "50ms"

// GoTestLayouts is more than the gate's default, since placement moves a tight
// loop more than a whole job, and a test binary links sooner.
const GoTestLayouts = 32

// profileStretch lengthens a profiled sample, which gets a tick every 10 ms.
const profileStretch = 8

// GoTest measures a repository's own testing.B benchmarks. Its fields mean
// what the flags of "go test" mean.
type GoTest struct {
	Packages    []string
	Bench, Skip string
	Tags        string
	// Benchtime is "100x", or a duration from which one iteration count is
	// fixed for both sides.
	Benchtime string
}

// Flags implements [gate.Source].
func (g GoTest) Flags() []string {
	flags := appendFlags(nil, "--go-test", strings.Join(g.Packages, " "), "--bench", g.Bench, "--skip", g.Skip, "--tags", g.Tags)
	if g.Benchtime != DefaultBenchtime {
		flags = append(flags, "--benchtime", g.Benchtime)
	}
	return flags
}

// Narrow implements [gate.Source].
func (g GoTest) Narrow(id verdict.ID) gate.Source {
	g.Packages, g.Bench, g.Skip = []string{id.Package}, onlyBenchmark(id.Name), ""
	return g
}

// procsSuffix is what the testing package adds to names under our -test.cpu.
func procsSuffix() string {
	if procs := runtime.GOMAXPROCS(0); procs > 1 {
		return "-" + strconv.Itoa(procs)
	}
	return ""
}

// onlyBenchmark is the -bench pattern that selects one printed name.
func onlyBenchmark(name string) string {
	levels := strings.Split("Benchmark"+strings.TrimSuffix(name, procsSuffix()), "/")
	for i, level := range levels {
		levels[i] = exactly(level)
	}
	return strings.Join(levels, "/")
}

// iterations is the count that Benchtime gives a benchmark of that speed.
func (g GoTest) iterations(secondsPerOp float64) (int, error) {
	if count, ok := strings.CutSuffix(g.Benchtime, "x"); ok {
		if n, err := strconv.Atoi(count); err == nil && n > 0 {
			return n, nil
		}
	} else if d, err := time.ParseDuration(g.Benchtime); err == nil && d > 0 {
		return int(min(1e9, max(1, d.Seconds()/secondsPerOp))), nil
	}
	return 0, fmt.Errorf("--benchtime %q is neither a duration such as 50ms nor a count such as 100x", g.Benchtime)
}

// A testPackage is one side's test binary.
type testPackage struct {
	goPackage
	program *checkout.Program
	found   *results.File // a first run of every selected benchmark
	failure error         // of that run
}

// Plan implements [gate.Source].
func (g GoTest) Plan(ctx context.Context, trees gate.Trees, timeout time.Duration) (*gate.Plan, error) {
	if _, err := g.iterations(1); err != nil {
		return nil, err
	}
	var sides [2]map[string]*testPackage
	var paths []string
	var programs []*checkout.Program
	for _, side := range []verdict.Side{verdict.Head, verdict.Base} {
		packages, err := g.list(ctx, trees[side], side)
		if err != nil {
			return nil, err
		}
		sides[side] = map[string]*testPackage{}
		for _, p := range packages {
			sides[side][p.ImportPath] = p
			programs = append(programs, p.program)
			if !slices.Contains(paths, p.ImportPath) {
				paths = append(paths, p.ImportPath)
			}
		}
	}
	if err := checkout.Link(ctx, 1, programs...); err != nil {
		return nil, err
	}
	plan := &gate.Plan{}
	for _, path := range paths {
		pair := [2]*testPackage{sides[verdict.Base][path], sides[verdict.Head][path]}
		for side, p := range pair {
			if p == nil {
				pair[side] = &testPackage{goPackage: goPackage{ImportPath: path}, found: &results.File{}}
			} else if err := g.discover(ctx, p, timeout); err != nil {
				return nil, err
			}
		}
		if err := pair[verdict.Head].failure; err != nil {
			return nil, fmt.Errorf("%w; fix it, or leave it out with --skip", err)
		}
		g.addCases(plan, pair)
	}
	if len(plan.Cases)+len(plan.Findings) == 0 {
		return nil, fmt.Errorf("no benchmark in %s matches --bench %q", strings.Join(g.Packages, " "), g.Bench)
	}
	return plan, nil
}

// list finds the packages that have tests. The base may lack any of them.
func (g GoTest) list(ctx context.Context, tree *checkout.Tree, side verdict.Side) ([]*testPackage, error) {
	listed, err := listPackages(ctx, tree, side, g.Tags, g.Packages...)
	var packages []*testPackage
	for _, p := range listed {
		switch {
		case len(p.TestGoFiles)+len(p.XTestGoFiles) > 0:
			packages = append(packages, &testPackage{goPackage: p, program: tree.Program(checkout.Target{Package: p.ImportPath, Test: true, Tags: g.Tags})})
		case p.Error != nil && side == verdict.Head:
			return nil, fmt.Errorf("--go-test: %s", p.Error.Err)
		}
	}
	return packages, err
}

// discover runs the selected benchmarks once, which is the only way to learn
// the names of sub-benchmarks. The whole run gets ten samples' timeouts.
func (g GoTest) discover(ctx context.Context, p *testPackage, timeout time.Duration) error {
	limited, cancel := gate.WithTimeout(ctx, 10*timeout)
	defer cancel()
	args := []string{"-test.bench=" + g.Bench, "-test.benchtime=" + g.Benchtime}
	if g.Skip != "" {
		args = append(args, "-test.skip="+g.Skip)
	}
	p.found, p.failure = p.run(limited, 0, args...)
	return ctx.Err()
}

// run returns whatever results there were, even with an error.
func (p *testPackage) run(ctx context.Context, pair int, args ...string) (*results.File, error) {
	// With -test.v a result is printed whole after the benchmark's own output,
	// and a skip is printed at all.
	fixed := []string{p.program.Path(pair), "-test.run=^$", "-test.v", "-test.benchmem", "-test.cpu=" + strconv.Itoa(runtime.GOMAXPROCS(0))}
	out, runErr := child.Command{Dir: p.Dir, Args: append(fixed, args...)}.Output(ctx)
	file, err := results.Read(bytes.NewReader(out), "the output of "+p.ImportPath)
	switch {
	case err != nil:
		return &results.File{}, err
	case len(file.Failures) > 0 && file.Failures[0].Name != "":
		return file, fmt.Errorf("%s failed in %s", file.Failures[0].Name, p.ImportPath)
	case runErr != nil:
		return file, fmt.Errorf("the benchmarks of %s failed: %w", p.ImportPath, runErr)
	}
	return file, nil
}

func named(f *results.File, name string) *results.Benchmark {
	if i := slices.IndexFunc(f.Benchmarks, func(b *results.Benchmark) bool { return b.Name == name }); i >= 0 {
		return f.Benchmarks[i]
	}
	return nil
}

func (g GoTest) addCases(plan *gate.Plan, pair [2]*testPackage) {
	base, head := pair[verdict.Base], pair[verdict.Head]
	settle := func(name string, v verdict.Verdict, note string) {
		plan.Findings = append(plan.Findings, verdict.Finding{ID: verdict.ID{Package: head.ImportPath, Name: name}, Verdict: v, Note: note})
	}
	for _, h := range head.found.Benchmarks {
		switch b := named(base.found, h.Name); {
		case b != nil:
			plan.Cases = append(plan.Cases, g.newCase(pair, b, h))
		case base.failure != nil:
			settle(h.Name, verdict.NotComparable, "in the base, "+base.failure.Error())
		default:
			settle(h.Name, verdict.Added, "")
		}
	}
	for _, b := range base.found.Benchmarks {
		if named(head.found, b.Name) == nil {
			settle(b.Name, verdict.Removed, "")
		}
	}
	for _, name := range head.found.Skipped {
		plan.Notes = append(plan.Notes, name+" skips itself in "+head.ImportPath+".")
	}
}

func (g GoTest) newCase(pair [2]*testPackage, base, head *results.Benchmark) gate.Case {
	// The slower side sets the count, so a huge slowdown does not eat the budget.
	var slowest float64
	for _, b := range []*results.Benchmark{base, head} {
		seconds := 1 / float64(max(1, b.Iters)) // a guess, for one that hides its time
		if s := b.Find(results.Time); s != nil {
			seconds = s.Values[0]
		}
		slowest = max(slowest, seconds)
	}
	iterations, _ := g.iterations(slowest) // Plan has checked Benchtime
	id := verdict.ID{Package: pair[verdict.Head].ImportPath, Name: head.Name}
	pattern := "-test.bench=" + onlyBenchmark(id.Name)
	programs := []*checkout.Program{pair[verdict.Base].program, pair[verdict.Head].program}
	return gate.Case{ID: id, Programs: programs, CanProfile: true, Sample: func(ctx context.Context, r gate.Request) (*results.File, error) {
		args := []string{pattern, fmt.Sprintf("-test.benchtime=%dx", iterations)}
		if r.Profile != "" {
			args = []string{pattern, fmt.Sprintf("-test.benchtime=%dx", iterations*profileStretch), "-test.cpuprofile=" + r.Profile}
		}
		file, err := pair[r.Side].run(ctx, r.Pair, args...)
		if err != nil {
			return nil, err
		}
		b := named(file, id.Name)
		if b == nil {
			return nil, errors.New("it printed no result when run alone; its name must be the same in every run")
		}
		b.Config["pkg"] = id.Package // the benchmark's own output may hold such a line
		file.Benchmarks = []*results.Benchmark{b}
		return file, nil
	}}
}

func exactly(name string) string { return "^" + regexp.QuoteMeta(name) + "$" }
