package suite

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/shufflebench/shufflebench/harness"
	"github.com/shufflebench/shufflebench/harness/internal/peer"
	"github.com/shufflebench/shufflebench/impls"
	"github.com/shufflebench/shufflebench/shuffle/part"
)

// A nameList has the names of one kind of thing in a catalog.
type nameList struct {
	kind string
	// asImpl formats such a name for --impl. A part goes with the other two parts of `sort`.
	asImpl string
	names  []string
}

func nameLists(c impls.Catalog) []nameList {
	return []nameList{
		{"implementation", "%s", mapSlice(c.Implementations, implName)},
		{"writer", "%s+netty+external", mapSlice(c.Writers, func(d part.WriterDesign) string { return d.Name })},
		{"fetcher", "sort+%s+external", mapSlice(c.Fetchers, func(d part.FetcherDesign) string { return d.Name })},
		{"aggregator", "sort+netty+%s", mapSlice(c.Aggregators, func(d part.AggregatorDesign) string { return d.Name })},
	}
}

// ownImpls lists the implementations and parts that a user's main has added.
func ownImpls(c impls.Catalog) (own []string) {
	builtin := nameLists(impls.Builtin())
	for i, list := range nameLists(c) {
		for _, name := range list.names {
			if !slices.Contains(builtin[i].names, name) {
				own = append(own, fmt.Sprintf(list.asImpl, name))
			}
		}
	}
	return own
}

// CheckNames reports a name that is missing or would hide another.
func CheckNames(c harness.Catalog) (err error) {
	for _, list := range nameLists(c.Catalog) {
		err = cmp.Or(err, checkDistinct(list.kind, list.names))
	}
	return cmp.Or(err, checkDistinct("workload", mapSlice(c.Workloads, workloadName)))
}

func checkDistinct(kind string, names []string) error {
	var seen []string
	for _, name := range mapSlice(names, strings.ToLower) {
		switch {
		case name == "" || name == "all" || name == "own" || strings.Contains(name, "+"):
			return fmt.Errorf(`the catalog's %s %q needs another name: one that is not empty, "all" or "own", and has no "+"`, kind, name)
		case slices.Contains(seen, name), kind == "implementation" && peer.Is(name):
			return fmt.Errorf("the catalog has more than one %s named %q: rename yours", kind, name)
		}
		seen = append(seen, name)
	}
	return nil
}
