package source

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/shufflebench/shufflebench/harness/internal/gate/checkout"
	"github.com/shufflebench/shufflebench/harness/internal/gate/gobench"
	"github.com/shufflebench/shufflebench/harness/internal/gate/testsource"
	"github.com/shufflebench/shufflebench/harness/internal/gate/verdict"
	"github.com/shufflebench/shufflebench/harness/internal/proc"
)

// A packagePair is one package on both sides.
type packagePair struct {
	name, pattern string
	// packages are as each side's own source has them. Either may be the zero value.
	packages [2]benchPackage
	survey
	// ownRun is one run of the base's own benchmark code, from before the head's replaced it. It is
	// nil if nothing was replaced.
	ownRun *gobench.Run
	// noBinary says why the base has no binary. dropped says, for each function that was pruned from
	// the base, which compile error caused that.
	noBinary string
	dropped  map[string]string
}

func newPackagePair(p benchPackage, others []*packagePair) *packagePair {
	pair := &packagePair{name: p.ImportPath, pattern: p.pattern, dropped: map[string]string{}}
	if slices.ContainsFunc(others, func(other *packagePair) bool { return other.name == pair.name }) {
		pair.name = p.pattern // two modules may have one name
	}
	return pair
}

// link builds a package's test binary in one layout, and returns a runner for it.
func (p *planner) link(ctx context.Context, side verdict.Side, pkg benchPackage) (*runner, error) {
	overlay, err := gobench.Overlay(pkg.module.GoRoot, pkg.module.Tree.Scratch)
	if err != nil {
		return nil, err
	}
	program := &checkout.Program{Module: pkg.module, Package: pkg.ImportPath, Test: true, Flags: []string{overlay}}
	if err := checkout.Link(ctx, 1, program); err != nil {
		return nil, err
	}
	binary := &gobench.Binary{Program: program, Dir: pkg.Dir, Bench: p.Bench.String(), Skip: p.Skip}
	return &runner{Binary: binary, timeout: p.timeout, allowsFailures: side == verdict.Base}, nil
}

// build links both sides of each pair that has benchmarks in the head.
func (p *planner) build(ctx context.Context, pairs []*packagePair) (err error) {
	var heads []benchPackage
	var built []*packagePair
	for _, pair := range pairs {
		if len(pair.packages[verdict.Head].selected) == 0 {
			continue
		}
		if err := p.buildHead(ctx, pair); err != nil {
			return err
		}
		if pair.runners[verdict.Head] != nil {
			heads, built = append(heads, pair.packages[verdict.Head]), append(built, pair)
		}
	}
	base, head := p.trees[verdict.Base], p.trees[verdict.Head]
	if !p.OwnBenchmarks {
		if p.shared, err = sharedFiles(ctx, base, head, heads); err != nil {
			return err
		}
	}
	if len(p.shared) > 0 {
		for _, pair := range built {
			if err := p.runOwnBenchmarks(ctx, pair); err != nil {
				return err
			}
		}
		if err := base.CopyFrom(head, p.shared); err != nil {
			return err
		}
	}
	for _, pair := range built {
		if err := p.buildBase(ctx, pair); err != nil {
			return err
		}
	}
	return nil
}

// buildHead forgives a nested module that does not build in the base either, since the project's own
// go test ./... never builds it.
func (p *planner) buildHead(ctx context.Context, pair *packagePair) (err error) {
	base, head := pair.packages[verdict.Base], pair.packages[verdict.Head]
	pair.runners[verdict.Head], err = p.link(ctx, verdict.Head, head)
	if checkout.Exited(err) && head.nested() && base.module != nil {
		if _, old := p.link(ctx, verdict.Base, base); checkout.Exited(old) {
			pair.noBinary = "neither side builds; " + err.Error()
			return nil
		}
	}
	return err
}

// runOwnBenchmarks learns the base's sub-benchmarks while it still has its own
// code, since the head's may have dropped some.
func (p *planner) runOwnBenchmarks(ctx context.Context, pair *packagePair) error {
	own := pair.packages[verdict.Base]
	dir, _ := p.trees[verdict.Base].Path(own.Dir)
	affects := func(path string) bool { return !isTestFile(path) || filepath.Dir(path) == dir }
	if len(own.selected) == 0 || !slices.ContainsFunc(p.shared, affects) {
		return nil
	}
	r, err := p.link(ctx, verdict.Base, own)
	if checkout.Exited(err) {
		return nil // then none of its own ever ran, and the head's may still build
	} else if err != nil {
		return err
	}
	pair.ownRun, err = r.runAll(ctx, map[string]int{}, 1)
	return err
}

// buildBase builds the base. Code that came from the head (benchmarks, and ignored generated files)
// may not compile there, so it prunes that code and tries again.
func (p *planner) buildBase(ctx context.Context, pair *packagePair) error {
	tree := p.trees[verdict.Base]
	pkg, err := p.basePackage(ctx, pair)
	if pkg == nil {
		return err
	}
	pruner := testsource.Pruner{Causes: pair.dropped, Editable: func(file string) bool {
		path, copied := tree.Path(file)
		return copied && (len(p.shared) > 0 && isTestFile(path) || slices.Contains(p.shared, path) || tree.Ignores(path))
	}}
	for {
		pair.runners[verdict.Base], err = p.link(ctx, verdict.Base, *pkg)
		exit, failed := errors.AsType[*proc.ExitError](err)
		if !failed {
			return err
		}
		cannotPrune := pruner.Prune(pkg.module.Dir, exit.Output)
		if cannotPrune == nil {
			continue
		}
		if pair.ownRun == nil && len(pair.packages[verdict.Base].selected) > 0 {
			return err // the base's own benchmarks do not build either
		}
		pair.noBinary = notBuilding + cannotPrune.Error()
		return nil
	}
}

const notBuilding = "the head's benchmark code does not build in the base: "

// basePackage finds the base's package in which to run the head's benchmarks. It is nil if the base
// has no code in that folder. A package that had no benchmark before still has code to measure.
func (p *planner) basePackage(ctx context.Context, pair *packagePair) (*benchPackage, error) {
	if len(pair.packages[verdict.Base].selected) > 0 {
		return &pair.packages[verdict.Base], nil
	}
	dir := filepath.Join(p.trees[verdict.Base].Dir, pair.pattern)
	entries, _ := os.ReadDir(dir) // the base may lack the folder
	if p.OwnBenchmarks || !slices.ContainsFunc(entries, func(e os.DirEntry) bool { return strings.HasSuffix(e.Name(), ".go") && !isTestFile(e.Name()) }) {
		return nil, nil
	}
	found, err := p.find(ctx, verdict.Base, pair.pattern)
	if len(found) == 0 {
		return nil, err
	}
	return &found[0], nil
}
