// Package suite turns a suite and the flags of `bench run` into cases.
//
// [AddFlags] defines the flags, and [Plan] applies them to a suite: a built-in one, or a
// user's file in the same format. Every setting is one row in settings.go, which makes it a
// flag, a key in a file, and, where cases differ in it, a part of their names. A new setting
// of a job needs only a field in shuffle.Settings and such a row.
package suite

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/shufflebench/shufflebench/harness"
	"github.com/shufflebench/shufflebench/harness/internal/measure"
)

const (
	defaultCount, maxCount = 5, 10_000
	maxCases               = 10_000
)

// Plan resolves and checks every case. It reads no more than the start of input files.
func Plan(catalog harness.Catalog, name string, flags Layer) (*measure.Plan, error) {
	if err := cmp.Or(CheckNames(catalog), flags.check()); err != nil {
		return nil, err
	}
	s, err := Load(name)
	if err != nil {
		return nil, err
	}
	plan := &measure.Plan{Suite: name}
	if err := setSampling(plan, flags.over(s.top)); err != nil {
		return nil, err
	}
	blocks, err := choose(catalog, s, flags)
	if err != nil {
		return nil, err
	}
	if blocks, err = matchInputs(plan, blocks, flags); err != nil {
		return nil, err
	}
	var drafts []*draft
	for _, b := range blocks {
		more, err := b.expand(flags.over(b.layer), maxCases-len(drafts))
		if err != nil {
			return nil, err
		}
		drafts = append(drafts, more...)
	}
	if len(drafts) == 0 {
		return nil, errors.New("no case is left to measure: choose other implementations with --impl")
	}
	plan.Seed = drafts[0].Input.Seed
	plan.Cases, err = finish(catalog, drafts)
	plan.Notes = append(plan.Notes, ignoredFlags(plan.Cases, flags)...)
	return plan, err
}

func setSampling(plan *measure.Plan, layer Layer) (err error) {
	plan.Count = defaultCount
	if g, ok := layer[keyCount]; ok {
		if plan.Count, err = counts("", 1).parse(g.texts[0]); err != nil || plan.Count > maxCount {
			return g.fail(g.texts[0], fmt.Errorf("give a whole number from 1 to %d", maxCount))
		}
	}
	if g, ok := layer[keyTimeout]; ok {
		if plan.Timeout, err = durations.parse(g.texts[0]); err != nil {
			return g.fail(g.texts[0], err)
		}
	}
	return nil
}

// matchInputs leaves out a suite's workloads that have no files to read, and
// reports each flag about inputs that no remaining workload uses.
func matchInputs(plan *measure.Plan, blocks []block, flags Layer) ([]block, error) {
	var kept []block
	for i, b := range blocks {
		switch name := b.workload.Name; {
		case flags.over(b.layer).has(keyInput) || !readsFiles(b.workload):
			kept = append(kept, b)
		case !flags.has(keyWorkload) && (len(kept) > 0 || i < len(blocks)-1):
			plan.Notes = append(plan.Notes, name+" is left out: give it a file or a folder with --input")
		case readsTables(b.workload):
			return nil, fmt.Errorf("%s reads a table: add --input FILE --key COL, or use %s-uniform for generated data", name, name)
		default:
			return nil, fmt.Errorf("%s reads text: add --input FILE", name)
		}
	}
	unused := func(s *setting) bool {
		return flags.has(s.key) && len(kept) > 0 && !slices.ContainsFunc(kept, func(b block) bool { return s.appliesTo(b.workload) })
	}
	for _, s := range fileSettings {
		if unused(s) {
			return nil, fmt.Errorf("--%s is for files, and %s has no use for it: give --input with a --workload such as count (a table, with --key) or wordcount (text)",
				s.key, kept[0].workload.Name)
		}
	}
	for _, s := range generatorSettings {
		if unused(s) {
			plan.Notes = append(plan.Notes, fmt.Sprintf("--%s has no effect on %s", s.key, kept[0].workload.Name))
		}
	}
	return kept, nil
}
