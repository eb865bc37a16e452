// Package ranking ranks a run's results by time, and makes the table of each workload.
//
// [Sections] divides the results by workload, and gives each a [Row] that says how it
// compares with the fastest. [Section.Table] lays the rows out, and [Section.Shape]
// describes what they have in common.
package ranking

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/shufflebench/shufflebench/harness"
	"github.com/shufflebench/shufflebench/harness/internal/peer"
	"github.com/shufflebench/shufflebench/harness/internal/slicex"
	"github.com/shufflebench/shufflebench/harness/internal/stats"
)

// A Section holds the results of one workload in one group.
type Section []Row

// A Row is a result, and how it compares with the fastest of those it is ranked with.
type Row struct {
	*harness.Result
	// Ratio is the median time over the lowest. It is 0 if the row is not ranked.
	Ratio float64
	// Best marks the lowest median, and Tie a time that is within the noise of it.
	Best, Tie bool
	// TooFewSamples says that nothing can be told from the difference. The best
	// row has it if any other does.
	TooFewSamples bool
}

// Finished reports whether the row has a time.
func (r Row) Finished() bool { return r.Status == harness.OK && r.Median(harness.WallNs) > 0 }

// BestOrTied reports whether the row counts as one of the fastest.
func (r Row) BestOrTied() bool { return r.Best || r.Tie }

func (r Row) isFloor() bool { return peer.IsFloor(r.Case.Impl) }

// Sections ranks the implementations at each point of a sweep. Where a section has
// only one implementation, it ranks the points of the sweep instead.
func Sections(results []*harness.Result) []Section {
	rows := slicex.Map(results, func(r *harness.Result) Row { return Row{Result: r} })
	var sections []Section
	for _, section := range slicex.GroupBy(rows, func(r Row) [2]string { return [2]string{r.Case.Group, r.Case.Workload} }) {
		points := [][]Row{section}
		if slices.ContainsFunc(section, func(r Row) bool { return r.Case.Impl != section[0].Case.Impl }) {
			points = slicex.GroupBy(section, sweepPoint)
		}
		for i, point := range points {
			points[i] = rank(point)
		}
		sections = append(sections, slices.Concat(points...))
	}
	return sections
}

// sweepPoint is the same for rows that are ranked together. A peer's case that stands
// for several points belongs to no one ranking, and so gets a point of its own.
func sweepPoint(r Row) string {
	switch len(r.Case.Points) {
	case 0:
		return fmt.Sprint(r.Case.Labels)
	case 1:
		return fmt.Sprint(r.Case.Points[0])
	}
	return r.Case.Name()
}

// rank compares each row with the fastest, and moves the hardware floors to the end.
func rank(rows Section) Section {
	const wall = harness.WallNs
	if timed := rows.FastestFirst(); len(rows) > 1 && len(timed) > 0 {
		best := &rows[slices.Index(rows, timed[0])]
		best.Best, best.Ratio = true, 1
		for i := range rows {
			if r := &rows[i]; r != best && r.isRanked() {
				difference := stats.Compare(best.Values(wall), r.Values(wall))
				r.Ratio, r.TooFewSamples = r.Median(wall)/best.Median(wall), difference == stats.TooFewSamples
				r.Tie = !r.TooFewSamples && difference != stats.Lower
				best.TooFewSamples = best.TooFewSamples || r.TooFewSamples
			}
		}
	}
	return append(slicex.Where(rows, func(r Row) bool { return !r.isFloor() }), slicex.Where(rows, Row.isFloor)...)
}

func (r Row) isRanked() bool { return r.Finished() && !r.isFloor() }

// FastestFirst lists the rows that have a time, apart from the hardware floors.
func (s Section) FastestFirst() Section {
	return slicex.Where(s, Row.isRanked).SortedBy(harness.WallNs)
}

// SortedBy returns a copy in ascending order of a unit's median.
func (s Section) SortedBy(u harness.Unit) Section {
	return slices.SortedStableFunc(slices.Values(s), func(a, b Row) int { return cmp.Compare(a.Median(u), b.Median(u)) })
}
