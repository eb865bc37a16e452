package suite

import (
	"fmt"
	"slices"
	"strings"

	"github.com/shufflebench/shufflebench/harness"
	"github.com/shufflebench/shufflebench/harness/internal/measure"
	"github.com/shufflebench/shufflebench/harness/internal/peer"
	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/workloads"
)

// ignoredBy lists the settings of a job that have no effect on a peer or a limit.
func ignoredBy(impl string, w workloads.Workload, layer Layer) (keys []string) {
	o, ok := peer.Find(impl)
	if !ok {
		return nil
	}
	for _, s := range shapeSettings() {
		_, given := layer[s.key]
		// A repartition's maps and reducers are the job itself.
		if !o.Takes(s.key, given || w.Op == shuffle.Repartition) {
			keys = append(keys, s.key)
		}
	}
	return keys
}

// merge makes one case of repeats, and of those that differ only in what their peer ignores.
func merge(drafts []draft) (merged []draft) {
	index := map[string]int{}
	for _, d := range drafts {
		point := d.Labels
		d.Labels = slices.Clone(point)
		for i, label := range point {
			if d.Ignores(label.Key) {
				d.Labels[i].Value = "any"
			}
		}
		at, seen := index[d.Name()]
		if !seen {
			at, merged = len(merged), append(merged, d)
			index[d.Name()] = at
		}
		isPoint := func(labels []harness.Label) bool { return slices.Equal(labels, point) }
		if first := &merged[at]; !isPoint(first.Labels) && !slices.ContainsFunc(first.Points, isPoint) {
			first.Points = append(first.Points, point)
		}
	}
	return merged
}

// ignoredFlags has a note for each peer or limit that was given flags which it ignores.
func ignoredFlags(cases []measure.Planned, flags Layer) (notes []string) {
	for _, p := range cases {
		given := slices.DeleteFunc(slices.Clone(p.Case.Ignored), func(key string) bool { _, ok := flags[key]; return !ok })
		if note := fmt.Sprintf("%s has no use for --%s", p.Case.Impl, strings.Join(given, ", --")); len(given) > 0 && !slices.Contains(notes, note) {
			notes = append(notes, note)
		}
	}
	return notes
}
