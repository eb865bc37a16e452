package suite

import (
	"fmt"
	"slices"
	"strings"

	"github.com/shufflebench/shufflebench/harness"
	"github.com/shufflebench/shufflebench/harness/internal/measure"
	"github.com/shufflebench/shufflebench/harness/internal/peer"
	"github.com/shufflebench/shufflebench/harness/internal/slicex"
	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/workloads"
)

// ignoredBy lists the settings of a job that have no effect on a peer.
func ignoredBy(impl string, w workloads.Workload, layer Layer) (keys []string) {
	p, ok := peer.Find(impl)
	if !ok {
		return nil
	}
	for _, s := range jobSettings {
		// A peer may not choose its own maps and reducers for a repartition, since they define the job.
		if !p.Takes(s.key, layer.has(s.key) || w.Op == shuffle.Repartition) {
			keys = append(keys, s.key)
		}
	}
	return keys
}

// merge drops repeated cases. A peer's cases that differ only in settings which it ignores
// become one, whose Points list the labels of each.
func merge(drafts []*draft) (merged []*draft) {
	byName := map[string]*draft{}
	for _, d := range drafts {
		point := slices.Clone(d.Labels)
		for i, label := range point {
			if d.Ignores(label.Key) {
				d.Labels[i].Value = "any"
			}
		}
		if byName[d.Name()] == nil {
			byName[d.Name()], merged = d, append(merged, d)
		}
		isPoint := func(labels []harness.Label) bool { return slices.Equal(labels, point) }
		if first := byName[d.Name()]; !isPoint(first.Labels) && !slices.ContainsFunc(first.Points, isPoint) {
			first.Points = append(first.Points, point)
		}
	}
	return merged
}

// ignoredFlags has a note for each peer that was given flags which it ignores.
func ignoredFlags(cases []measure.Planned, flags Layer) (notes []string) {
	for _, p := range cases {
		given := slicex.Where(p.Case.Ignored, flags.has)
		if note := fmt.Sprintf("%s has no use for --%s", p.Case.Impl, strings.Join(given, ", --")); len(given) > 0 && !slices.Contains(notes, note) {
			notes = append(notes, note)
		}
	}
	return notes
}
