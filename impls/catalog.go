// Package impls names the shuffle implementations, and composes them from parts.
//
// [Builtin] returns the [Catalog] of those that come with shufflebench. Append
// your own implementations or parts to it, and [Catalog.Lookup] finds any of them
// by name, or makes the mix that a name such as "hash+netty+external" asks for.
// [Compose] does the same for parts that you hold.
package impls

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/part"
)

// A Catalog lists implementations, and the parts that others can be mixed from.
type Catalog struct {
	Implementations []shuffle.Implementation
	Writers         []part.WriterDesign
	Fetchers        []part.FetcherDesign
	Aggregators     []part.AggregatorDesign
}

// Lookup returns the implementation with a name, or the mix of parts named
// writer+fetcher+aggregator. Letter case does not matter.
func (c Catalog) Lookup(name string) (shuffle.Implementation, error) {
	switch names := strings.Split(name, "+"); len(names) {
	case 1:
		impl, err := find("implementation", name, c.Implementations, func(i shuffle.Implementation) string { return i.Name })
		if err != nil {
			err = fmt.Errorf("%w, or writer+fetcher+aggregator", err)
		}
		return impl, err
	case 3:
		return c.mix(names[0], names[1], names[2])
	default:
		return shuffle.Implementation{}, fmt.Errorf("%q has %d parts: a mix is writer+fetcher+aggregator, such as hash+netty+external", name, len(names))
	}
}

func (c Catalog) mix(writer, fetcher, aggregator string) (shuffle.Implementation, error) {
	w, writerErr := find("writer", writer, c.Writers, func(d part.WriterDesign) string { return d.Name })
	f, fetcherErr := find("fetcher", fetcher, c.Fetchers, func(d part.FetcherDesign) string { return d.Name })
	a, aggregatorErr := find("aggregator", aggregator, c.Aggregators, func(d part.AggregatorDesign) string { return d.Name })
	if err := cmp.Or(writerErr, fetcherErr, aggregatorErr); err != nil {
		return shuffle.Implementation{}, err
	}
	summary := fmt.Sprintf("the %s writer, the %s fetcher and the %s aggregator", w.Name, f.Name, a.Name)
	return Compose(w.Name+"+"+f.Name+"+"+a.Name, summary, w, f, a), nil
}

func find[T any](kind, name string, choices []T, nameOf func(T) string) (none T, err error) {
	names := make([]string, len(choices))
	for i, choice := range choices {
		if names[i] = nameOf(choice); strings.EqualFold(names[i], strings.TrimSpace(name)) {
			return choice, nil
		}
	}
	return none, fmt.Errorf("unknown %s %q: use one of %s", kind, name, strings.Join(names, ", "))
}
