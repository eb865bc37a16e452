package suite

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/shufflebench/shufflebench/harness"
	"github.com/shufflebench/shufflebench/harness/internal/peer"
	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/part"
	"github.com/shufflebench/shufflebench/workloads"
)

// CheckNames reports a name that is missing or would hide another.
func CheckNames(c harness.Catalog) error {
	return cmp.Or(
		distinctNames("implementation", c.Implementations, func(i shuffle.Implementation) string { return i.Name }),
		distinctNames("writer", c.Writers, func(d part.WriterDesign) string { return d.Name }),
		distinctNames("fetcher", c.Fetchers, func(d part.FetcherDesign) string { return d.Name }),
		distinctNames("aggregator", c.Aggregators, func(d part.AggregatorDesign) string { return d.Name }),
		distinctNames("workload", c.Workloads, func(w workloads.Workload) string { return w.Name }),
	)
}

func distinctNames[T any](kind string, items []T, nameOf func(T) string) error {
	var seen []string
	for _, item := range items {
		name := strings.ToLower(nameOf(item))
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
