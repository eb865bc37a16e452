package suite

import (
	"fmt"
	"slices"
	"strings"

	"github.com/shufflebench/shufflebench/harness"
	"github.com/shufflebench/shufflebench/harness/internal/peer"
	"github.com/shufflebench/shufflebench/harness/internal/slicex"
	"github.com/shufflebench/shufflebench/impls"
	"github.com/shufflebench/shufflebench/shuffle/part"
	"github.com/shufflebench/shufflebench/workloads"
)

// An Item is a name that a flag can take, as bench list shows it.
type Item struct {
	Kind    string `json:"-"`
	Name    string `json:"name"`
	Summary string `json:"summary"`
}

// Items lists what a catalog holds, and the peers.
func Items(c harness.Catalog) (all []Item) {
	for _, i := range c.Implementations {
		all = append(all, Item{"implementation", i.Name, i.Summary})
	}
	for _, p := range peer.All {
		kind := "peer"
		if peer.IsFloor(p.Name) {
			kind = "limit"
		}
		all = append(all, Item{kind, p.Name, p.Summary})
	}
	return slices.Concat(all,
		slicex.Map(c.Writers, func(d part.WriterDesign) Item { return Item{"writer", d.Name, d.Summary} }),
		slicex.Map(c.Fetchers, func(d part.FetcherDesign) Item { return Item{"fetcher", d.Name, d.Summary} }),
		slicex.Map(c.Aggregators, func(d part.AggregatorDesign) Item { return Item{"aggregator", d.Name, d.Summary} }),
		slicex.Map(c.Workloads, func(w workloads.Workload) Item { return Item{"workload", w.Name, w.Summary} }))
}

// asImpl formats each kind of name for --impl. A part goes with the other two parts of `sort`.
var asImpl = map[string]string{"implementation": "%s", "writer": "%s+netty+external", "fetcher": "sort+%s+external", "aggregator": "sort+netty+%s"}

// ownImpls lists the implementations and parts that a user's main has added.
func ownImpls(c harness.Catalog) (own []string) {
	builtin := Items(harness.Catalog{Catalog: impls.Builtin()})
	for _, item := range Items(c) {
		isBuiltin := slices.ContainsFunc(builtin, func(b Item) bool { return b.Kind == item.Kind && b.Name == item.Name })
		if format, ok := asImpl[item.Kind]; ok && !isBuiltin {
			own = append(own, fmt.Sprintf(format, item.Name))
		}
	}
	return own
}

// CheckNames reports a name that is missing or would hide another.
func CheckNames(c harness.Catalog) error {
	seen := map[string][]string{}
	for _, item := range Items(c) {
		kind, name := item.Kind, strings.ToLower(item.Name)
		switch {
		case name == "" || name == "all" || name == "own" || strings.Contains(name, "+"):
			return fmt.Errorf(`the catalog's %s %q needs another name: one that is not empty, "all" or "own", and has no "+"`, kind, name)
		case slices.Contains(seen[kind], name), kind == "implementation" && peer.Is(name):
			return fmt.Errorf("the catalog has more than one %s named %q: rename yours", kind, name)
		}
		seen[kind] = append(seen[kind], name)
	}
	return nil
}
