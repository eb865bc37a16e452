package source

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/shufflebench/shufflebench/harness/internal/gate"
	"github.com/shufflebench/shufflebench/harness/internal/gate/checkout"
	"github.com/shufflebench/shufflebench/harness/internal/gate/verdict"
	"github.com/shufflebench/shufflebench/harness/internal/measure"
)

// The defaults of a [Suite].
const (
	DefaultSuite = "ci"
	DefaultMain  = "./cmd/bench"
)

const harnessCLI = "github.com/shufflebench/shufflebench/harness/cli"

// Suite measures shuffle cases. Each version's own harness binary lists them,
// makes their inputs and takes their samples, so the two need share no code.
type Suite struct {
	Name string // or a file, which each version reads from its own tree if the path is relative
	Main string // the harness's main package
	Tags string
}

// Plan implements [gate.Source].
func (s Suite) Plan(ctx context.Context, trees gate.Trees, selection gate.Selection, timeout time.Duration) (_ *gate.Plan, err error) {
	plan := &gate.Plan{TimeAndCounts: true, Narrow: byName}
	var versions [2]*version
	var programs []*checkout.Program
	for side, tree := range trees {
		v, err := s.findHarness(ctx, tree)
		if err != nil {
			return nil, err
		}
		if v.program != nil {
			programs = append(programs, v.program)
		}
		versions[side] = v
	}
	base, head := versions[verdict.Base], versions[verdict.Head]
	if head.program == nil {
		return nil, fmt.Errorf("%s has no main package %s; name the harness with --main, or measure Go benchmarks with --go-test ./... instead", head.tree.Name, s.Main)
	}
	if err := checkout.Link(ctx, 1, programs...); err != nil {
		return nil, err
	}
	if head.entries, err = head.worker(0).Cases(ctx, s.Name); err != nil {
		return nil, err
	}
	unselected := func(e measure.Entry) bool { return !selects(selection.Bench, e.Name) }
	selected := slices.DeleteFunc(slices.Clone(head.entries), unselected)
	if len(selected) == 0 {
		return nil, fmt.Errorf("no case of suite %s matches --bench %q", s.Name, selection.Bench)
	}
	if lacks, err := s.listBase(ctx, base, head); err != nil {
		return nil, fmt.Errorf("%s: %w", base.tree.Name, err)
	} else if lacks != "" {
		plan.Notes = append(plan.Notes, fmt.Sprintf("%s has no %s, so every case is new: its output was checked, but nothing was compared.", base.tree.Name, lacks))
	}

	plan.LeftOut, plan.Notes = len(head.entries)-len(selected), append(plan.Notes, toolchainNote(base.module, head.module))
	for _, entry := range selected {
		if err := addEntry(ctx, plan, versions, entry, timeout); err != nil {
			return nil, fmt.Errorf("%s: %w", entry.Name, err)
		}
	}
	for _, entry := range base.entries {
		if _, ok := head.entry(entry.Name); !ok && !unselected(entry) {
			plan.Findings = append(plan.Findings, verdict.Finding{ID: verdict.ID{Name: entry.Name}, Verdict: verdict.Removed})
		}
	}
	return plan, nil
}

func (s Suite) findHarness(ctx context.Context, tree *checkout.Tree) (*version, error) {
	module, err := tree.Module(ctx, tree.Dir, s.Tags)
	if err != nil {
		return nil, err
	}
	v := &version{tree: tree, module: module, inputs: map[string]measure.Prepared{}}
	packages, err := module.List(ctx, "-find", "--", s.Main)
	if len(packages) == 1 && packages[0].Name == "main" {
		v.program = &checkout.Program{Module: module, Package: packages[0].ImportPath}
	}
	return v, err
}

// listBase lists the base's cases. If the base is provably too old to have any, it says what the base
// lacks.
func (s Suite) listBase(ctx context.Context, base, head *version) (lacks string, err error) {
	if base.program == nil {
		return s.Main, s.checkNotMoved(ctx, base)
	}
	if filepath.IsLocal(s.Name) && filepath.Ext(s.Name) != "" {
		if _, err := os.Stat(filepath.Join(base.tree.Dir, s.Name)); errors.Is(err, fs.ErrNotExist) {
			return s.Name + " (an absolute path gives both versions the same file)", nil
		}
	}
	switch base.entries, err = base.worker(0).Cases(ctx, s.Name); {
	case errors.Is(err, measure.ErrNoSuite):
		return "suite " + s.Name, nil
	case errors.Is(err, measure.ErrProtocol) && head.hasWorkerCommand() && !base.hasWorkerCommand():
		return "harness that serves " + measure.WorkerCommand, nil
	}
	return "", err
}

// checkNotMoved refuses a base whose harness is another package than the head's.
func (s Suite) checkNotMoved(ctx context.Context, base *version) error {
	packages, err := base.module.List(ctx, "./...")
	for _, p := range packages {
		if p.Name == "main" && slices.Contains(p.Imports, harnessCLI) {
			return fmt.Errorf("its harness is %s, not %s, so the two cannot be compared; choose a --base from after the move", p.ImportPath, s.Main)
		}
	}
	return err
}

// addEntry adds a case for one of the head's entries, or a finding if there is
// nothing to compare it with. Even then its output is checked.
func addEntry(ctx context.Context, plan *gate.Plan, versions [2]*version, entry measure.Entry, timeout time.Duration) error {
	base, head := versions[verdict.Base], versions[verdict.Head]
	id := verdict.ID{Name: entry.Name}
	finding := verdict.Finding{ID: id, Verdict: verdict.Added}
	ctx, cancel := gate.WithTimeout(ctx, 10*timeout)
	defer cancel()
	input, err := head.input(ctx, entry)
	if err != nil {
		return err
	}
	if old, ok := base.entry(entry.Name); ok {
		oldInput, err := base.input(ctx, old)
		if err != nil {
			return fmt.Errorf("%s: %w", base.tree.Name, err)
		}
		finding.Verdict, finding.Note = verdict.NotComparable, shapeChange(old.Flags, entry.Flags)
		if finding.Note == "" && oldInput.Digest != input.Digest {
			finding.Note = "its input changed between the versions"
		}
		if finding.Note == "" {
			c := shuffleCase{versions, [2]measure.Entry{old, entry}}
			plan.Cases = append(plan.Cases, gate.Case{IDs: []verdict.ID{id}, Sample: c.sample, Programs: []*checkout.Program{base.program, head.program}})
			return nil
		}
	}
	sample, err := head.sample(ctx, entry, gate.Request{})
	if err != nil {
		return err
	}
	if broken(sample) {
		finding.Verdict, finding.Note = verdict.Regression, describe(sample)
	}
	plan.Findings = append(plan.Findings, finding)
	return nil
}

// shapeChange names a flag to which the versions give different values. A flag
// that only one of them has is a new or retired option, not another shape.
func shapeChange(base, head []string) string {
	for i, flag := range head {
		name, value := flagAt(head, i)
		if !strings.HasPrefix(flag, "--") || name == "--input" || name == "--suite" { // paths differ, and the digest covers them
			continue
		}
		var old []string
		for j := range base {
			if other, value := flagAt(base, j); other == name {
				old = append(old, value)
			}
		}
		if len(old) > 0 && !slices.Contains(old, value) {
			return fmt.Sprintf("its %s changed from %s to %s", name, old[0], value)
		}
	}
	return ""
}

func flagAt(args []string, i int) (name, value string) {
	name, value, joined := strings.Cut(args[i], "=")
	if !joined && i+1 < len(args) && !strings.HasPrefix(args[i+1], "--") {
		value = args[i+1]
	}
	return name, value
}
