package verdict

import (
	"slices"

	"github.com/shufflebench/shufflebench/harness/internal/benchfile"
	"github.com/shufflebench/shufflebench/harness/internal/slicex"
)

// Counts account for every benchmark of a report, each once.
type Counts struct {
	Compared int `json:"compared"`
	Added    int `json:"added"`
	// Skipped ones ran on neither side.
	Skipped int `json:"skipped"`
	// NotCompared ones were removed, are not comparable, or were never reached.
	NotCompared int `json:"not_compared"`
	// LeftOut ones were not selected, and have no row.
	LeftOut int `json:"left_out"`
}

// tally counts the benchmarks of rows. It returns a not-comparable row for each
// benchmark of which no unit was judged, since that must not count as a pass.
func (c *Counts) tally(rows []Row) (more []Row) {
	for _, group := range slicex.GroupBy(rows, func(row Row) ID { return row.ID }) {
		judged := slicex.Where(group, func(row Row) bool { return row.Verdict != "" })
		switch last := len(judged) - 1; {
		case len(judged) == 0:
			c.NotCompared++
			more = append(more, newRow(group[0].ID, benchfile.Time, NotComparable, "it reports no unit that can be judged"))
		case slices.ContainsFunc(judged, wasCompared):
			c.Compared++
		case judged[last].Verdict == Added:
			c.Added++
		case judged[last].Verdict.Overall() == Pass:
			c.Skipped++
		default:
			c.NotCompared++
		}
	}
	return more
}

func wasCompared(row Row) bool {
	return row.Base.Finite() && row.Head.Finite() || row.Verdict == Regression || row.Verdict == Improvement
}
