package summary

import (
	"fmt"
	"math"
	"slices"

	"github.com/shufflebench/shufflebench/harness"
	"github.com/shufflebench/shufflebench/harness/internal/peer"
)

// A Section is the results of one workload in one group: a table's worth.
type Section []Row

// A Row is a result and how it stands among its rivals.
type Row struct {
	*harness.Result
	// Ratio is the median time over that of the fastest rival; 0 if there is none, or no time.
	Ratio float64
	Best  bool
	// Tie says that the fastest rival is no faster beyond the noise.
	Tie bool
}

// Sections ranks results. Rivals are the implementations at one point of a
// sweep or, where a section has one implementation, the points of its sweep.
func Sections(results []*harness.Result) []Section {
	var sections []Section
	for _, members := range GroupBy(results, func(r *harness.Result) [2]string { return [2]string{r.Case.Group, r.Case.Workload} }) {
		fields := [][]*harness.Result{members}
		if len(GroupBy(members, func(r *harness.Result) string { return r.Case.Impl })) > 1 {
			fields = GroupBy(members, pointOf)
		}
		var section Section
		for _, rivals := range fields {
			section = append(section, rank(rivals)...)
		}
		sections = append(sections, section)
	}
	return sections
}

// pointOf sets apart a peer that stands for several points, which no one ranking could hold.
func pointOf(r *harness.Result) string {
	if points := r.Case.RivalLabels(); len(points) == 1 {
		return fmt.Sprint(points[0])
	}
	return r.Case.Name()
}

func rank(rivals []*harness.Result) []Row {
	var best *harness.Result
	for _, r := range rivals {
		if ranked(r) && (best == nil || r.Median(harness.WallNs) < best.Median(harness.WallNs)) {
			best = r
		}
	}
	rows := make([]Row, len(rivals))
	for i, r := range rivals {
		if rows[i].Result = r; ranked(r) && len(rivals) > 1 {
			rows[i].Ratio = r.Median(harness.WallNs) / best.Median(harness.WallNs)
			rows[i].Best, rows[i].Tie = r == best, r != best && !best.Below(r, harness.WallNs)
		}
	}
	// The machine's limits come last.
	return append(slices.DeleteFunc(slices.Clone(rows), Row.isLimit), slices.DeleteFunc(rows, func(r Row) bool { return !r.isLimit() })...)
}

func ranked(r *harness.Result) bool { return r.Status == harness.OK && !peer.IsFloor(r.Case.Impl) }

func (r Row) isLimit() bool { return peer.IsFloor(r.Case.Impl) }

// GroupBy keeps the order of first appearance.
func GroupBy[T any, K comparable](items []T, key func(T) K) [][]T {
	var groups [][]T
	index := map[K]int{}
	for _, item := range items {
		k := key(item)
		if _, ok := index[k]; !ok {
			index[k], groups = len(groups), append(groups, nil)
		}
		groups[index[k]] = append(groups[index[k]], item)
	}
	return groups
}

// A standing is how an implementation did over all sections.
type standing struct {
	impl     string
	finished int
	onTop    int     // best, or tied with it
	ratio    float64 // the geometric mean, if it finished everywhere
}

// standings is nil unless several sections have the same rivals, and no sweep.
func standings(sections []Section) []standing {
	sameImpl := func(a, b Row) bool { return a.Case.Impl == b.Case.Impl && len(a.Case.Labels) == 0 }
	if len(sections) < 2 || len(sections[0]) < 2 ||
		slices.ContainsFunc(sections, func(s Section) bool { return !slices.EqualFunc(s, sections[0], sameImpl) }) {
		return nil
	}
	all := make([]standing, len(sections[0]))
	for i := range all {
		s := standing{impl: sections[0][i].Case.Impl, ratio: 1}
		for _, section := range sections {
			row := section[i]
			s.ratio *= math.Pow(row.Ratio, 1/float64(len(sections)))
			if row.Status == harness.OK {
				s.finished++
			}
			if row.Best || row.Tie {
				s.onTop++
			}
		}
		all[i] = s
	}
	return slices.DeleteFunc(all, func(s standing) bool { return peer.IsFloor(s.impl) })
}
