package suite

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/shufflebench/shufflebench/harness"
	"github.com/shufflebench/shufflebench/harness/internal/peer"
	"github.com/shufflebench/shufflebench/harness/internal/slicex"
	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/workloads"
)

// A block is one workload of one [[case]], before its sweeps are expanded.
type block struct {
	workload workloads.Workload
	impls    []string
	layer    Layer
}

// choose lists the blocks to run. If --workload or --impl gives a name that the suite has, only
// the suite's blocks with that name are kept. A name that the suite lacks is added to it.
func choose(catalog harness.Catalog, s *Suite, flags Layer) (blocks []block, err error) {
	groups, err := wantedGroups(s.Groups(), flags[keyGroup])
	if err != nil {
		return nil, err
	}
	for i, layer := range s.cases {
		if !layer.has(keyWorkload) && !flags.has(keyWorkload) {
			return nil, fmt.Errorf(`%s: case %d has no workload; add a line such as workload = "sum-zipf"`, s.Name, i+1)
		}
		more, err := blocksOf(catalog, layer.over(Layer{keyWorkload: flags[keyWorkload]}))
		if err != nil {
			return nil, err
		}
		if groups == nil || slices.Contains(groups, layer.group()) {
			blocks = append(blocks, more...)
		}
	}
	if flags.has(keyWorkload) {
		blocks, err = narrowWorkloads(catalog, blocks, Layer{keyWorkload: flags[keyWorkload]}.over(s.top))
	}
	if flags.has(keyImpl) && err == nil {
		err = narrowImpls(catalog, blocks, flags[keyImpl])
	}
	return slices.DeleteFunc(blocks, func(b block) bool { return len(b.impls) == 0 }), err
}

func blocksOf(catalog harness.Catalog, layer Layer) ([]block, error) {
	names, implErr := implNames(catalog, layer[keyImpl])
	chosen, err := findWorkloads(catalog, layer[keyWorkload])
	return slicex.Map(chosen, func(w workloads.Workload) block { return block{w, names, layer} }), cmp.Or(implErr, err)
}

func wantedGroups(known []string, g given) ([]string, error) {
	wanted := g.split(known...)
	for _, name := range wanted {
		if len(known) == 0 {
			return nil, g.fail(name, errors.New("this suite has no groups; choose another with --suite"))
		}
		if !slices.Contains(known, name) {
			return nil, g.fail(name, errors.New("use one of "+strings.Join(known, ", ")))
		}
	}
	return wanted, nil
}

// narrowWorkloads keeps the blocks of the wanted workloads. For one that has no block, it makes one from wanted.
func narrowWorkloads(catalog harness.Catalog, blocks []block, wanted Layer) (kept []block, err error) {
	fresh, err := blocksOf(catalog, wanted)
	for _, f := range fresh {
		own := slicex.Where(blocks, func(b block) bool { return b.workload.Name == f.workload.Name })
		if len(own) == 0 {
			own = []block{f}
		}
		kept = append(kept, own...)
	}
	return kept, err
}

// narrowImpls runs an implementation where the suite has it, or in every block if the suite lacks it.
func narrowImpls(catalog harness.Catalog, blocks []block, g given) error {
	wanted, err := implNames(catalog, g)
	everywhere := slicex.Where(wanted, func(name string) bool {
		inSuite := slices.ContainsFunc(blocks, func(b block) bool { return slices.Contains(b.impls, name) })
		return !inSuite || slices.Contains(g.split(), "all")
	})
	for i, b := range blocks {
		blocks[i].impls = slicex.Where(wanted, func(name string) bool { return slices.Contains(b.impls, name) || slices.Contains(everywhere, name) })
	}
	return err
}

func implName(i shuffle.Implementation) string { return i.Name }

func implNames(catalog harness.Catalog, g given) ([]string, error) {
	all := slicex.Map(catalog.Implementations, implName)
	var names []string
	for _, name := range g.split(all...) {
		switch {
		case name == "all":
			names = append(names, all...)
		case name == "own":
			names = append(names, ownImpls(catalog)...)
		case peer.Is(strings.ToLower(name)):
			names = append(names, strings.ToLower(name))
		default:
			impl, err := catalog.Lookup(name)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", g.origin, err)
			}
			names = append(names, impl.Name)
		}
	}
	return names, nil
}

func findWorkloads(catalog harness.Catalog, g given) ([]workloads.Workload, error) {
	known := slicex.Map(catalog.Workloads, func(w workloads.Workload) string { return w.Name })
	var found []workloads.Workload
	for _, name := range g.split(known...) {
		at := slices.IndexFunc(known, func(k string) bool { return strings.EqualFold(k, name) })
		switch {
		case at >= 0:
			found = append(found, catalog.Workloads[at])
		case name == "all":
			found = append(found, slicex.Where(catalog.Workloads, generates)...)
		default:
			return nil, g.fail(name, fmt.Errorf("no such workload; did you mean %q? See bench list", nearest(name, append(known, "all"))))
		}
	}
	return found, nil
}
