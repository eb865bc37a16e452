package suite

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/shufflebench/shufflebench/harness"
	"github.com/shufflebench/shufflebench/harness/internal/peer"
	"github.com/shufflebench/shufflebench/impls"
	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/part"
	"github.com/shufflebench/shufflebench/workloads"
)

// A block is one workload of one [[case]], before its sweeps are expanded.
type block struct {
	group    string
	workload workloads.Workload
	impls    []string
	layer    Layer
}

// choose lists the blocks that the flags leave. A name that the suite has
// narrows it; one that it lacks is added.
func choose(catalog harness.Catalog, s *Suite, flags Layer) ([]block, error) {
	layers := s.cases
	if len(layers) == 0 {
		layers = []Layer{{}}
	}
	var blocks []block
	for i, layer := range layers {
		layer = layer.over(s.top)
		if _, ok := layer.over(flags)[keyWorkload]; !ok {
			return nil, fmt.Errorf(`%s: case %d has no workload; add a line such as workload = "sum-zipf"`, s.Name, i+1)
		}
		more, err := blocksOf(catalog, layer)
		if err != nil {
			return nil, err
		}
		blocks = append(blocks, more...)
	}
	blocks, err := narrowGroups(blocks, flags[keyGroup])
	if _, ok := flags[keyWorkload]; ok && err == nil {
		blocks, err = narrowWorkloads(catalog, blocks, Layer{keyWorkload: flags[keyWorkload]}.over(s.top))
	}
	if g, ok := flags[keyImpl]; ok && err == nil {
		err = narrowImpls(catalog, blocks, g)
	}
	return slices.DeleteFunc(blocks, func(b block) bool { return len(b.impls) == 0 }), err
}

func blocksOf(catalog harness.Catalog, layer Layer) ([]block, error) {
	g, ok := layer[keyImpl]
	if !ok {
		g.texts = []string{"all"}
	}
	names, err := implNames(catalog, g)
	if err != nil {
		return nil, err
	}
	chosen, err := findWorkloads(catalog, layer[keyWorkload])
	blocks := make([]block, len(chosen))
	for i, w := range chosen {
		blocks[i] = block{strings.Join(layer[keyGroup].texts, ","), w, names, layer}
	}
	return blocks, err
}

func narrowGroups(blocks []block, g given) ([]block, error) {
	var known []string
	for _, b := range blocks {
		if b.group != "" && !slices.Contains(known, b.group) {
			known = append(known, b.group)
		}
	}
	wanted := g.names(known)
	for _, name := range wanted {
		if len(known) == 0 {
			return nil, g.fail(name, errors.New("this suite has no groups; choose another with --suite"))
		}
		if !slices.Contains(known, name) {
			return nil, g.fail(name, errors.New("use one of "+strings.Join(known, ", ")))
		}
	}
	return slices.DeleteFunc(blocks, func(b block) bool { return wanted != nil && !slices.Contains(wanted, b.group) }), nil
}

// narrowWorkloads gives a workload that the suite lacks the settings of wanted.
func narrowWorkloads(catalog harness.Catalog, blocks []block, wanted Layer) ([]block, error) {
	fresh, err := blocksOf(catalog, wanted)
	var kept []block
	for _, f := range fresh {
		own := slices.DeleteFunc(slices.Clone(blocks), func(b block) bool { return b.workload.Name != f.workload.Name })
		if len(own) == 0 {
			own = []block{f}
		}
		kept = append(kept, own...)
	}
	return kept, err
}

func narrowImpls(catalog harness.Catalog, blocks []block, g given) error {
	wanted, err := implNames(catalog, g)
	inSuite := map[string]bool{}
	if !slices.Contains(g.names(nil), "all") {
		for _, b := range blocks {
			for _, name := range b.impls {
				inSuite[name] = true
			}
		}
	}
	for i, b := range blocks {
		blocks[i].impls = slices.DeleteFunc(slices.Clone(wanted), func(name string) bool {
			return inSuite[name] && !slices.Contains(b.impls, name)
		})
	}
	return err
}

// names splits the texts at commas, except for a known name that has one.
func (g given) names(known []string) []string {
	var names []string
	for _, text := range g.texts {
		if slices.Contains(known, text) {
			names = append(names, text)
			continue
		}
		for name := range strings.SplitSeq(text, ",") {
			names = append(names, strings.TrimSpace(name))
		}
	}
	return names
}

func namesOf[T any](items []T, nameOf func(T) string) []string {
	names := make([]string, len(items))
	for i, item := range items {
		names[i] = nameOf(item)
	}
	return names
}

func implName(i shuffle.Implementation) string { return i.Name }

func implNames(catalog harness.Catalog, g given) ([]string, error) {
	all := namesOf(catalog.Implementations, implName)
	var names []string
	for _, name := range g.names(all) {
		switch name {
		case "all":
			names = append(names, all...)
		case "own":
			names = append(names, ownImpls(catalog.Catalog)...)
		default:
			impl, err := lookup(catalog, name)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", g.origin, err)
			}
			names = append(names, impl.Name)
		}
	}
	return names, nil
}

// lookup also knows the peers and the machine's limits, by name alone.
func lookup(catalog harness.Catalog, name string) (shuffle.Implementation, error) {
	if lower := strings.ToLower(name); peer.Is(lower) {
		return shuffle.Implementation{Name: lower}, nil
	}
	return catalog.Lookup(name)
}

// ownImpls lists what a user's main has added: implementations, and each part
// beside the other two of `sort`.
func ownImpls(c impls.Catalog) []string {
	builtin := impls.Builtin()
	return slices.Concat(
		added("%s", c.Implementations, builtin.Implementations, implName),
		added("%s+netty+external", c.Writers, builtin.Writers, func(d part.WriterDesign) string { return d.Name }),
		added("sort+%s+external", c.Fetchers, builtin.Fetchers, func(d part.FetcherDesign) string { return d.Name }),
		added("sort+netty+%s", c.Aggregators, builtin.Aggregators, func(d part.AggregatorDesign) string { return d.Name }),
	)
}

func added[T any](format string, items, builtin []T, nameOf func(T) string) (names []string) {
	for _, name := range namesOf(items, nameOf) {
		if !slices.Contains(namesOf(builtin, nameOf), name) {
			names = append(names, fmt.Sprintf(format, name))
		}
	}
	return names
}

func findWorkloads(catalog harness.Catalog, g given) ([]workloads.Workload, error) {
	known := namesOf(catalog.Workloads, func(w workloads.Workload) string { return w.Name })
	var found []workloads.Workload
	for _, name := range g.names(known) {
		at := slices.IndexFunc(known, func(k string) bool { return strings.EqualFold(k, name) })
		switch {
		case at >= 0:
			found = append(found, catalog.Workloads[at])
		case name == "all":
			found = append(found, slices.DeleteFunc(slices.Clone(catalog.Workloads), readsFiles)...)
		default:
			return nil, g.fail(name, fmt.Errorf("no such workload; did you mean %q? See bench list", nearest(name, append(known, "all"))))
		}
	}
	return found, nil
}
