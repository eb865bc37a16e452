package verdict

import "github.com/shufflebench/shufflebench/harness/internal/benchfile"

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
	counters := map[ID]*int{} // the field of c in which each benchmark counts
	for _, row := range rows {
		if row.Verdict != "" && counters[row.ID] != &c.Compared {
			counters[row.ID] = c.counter(row)
		}
	}
	for _, row := range rows {
		if counters[row.ID] == nil {
			counters[row.ID] = &c.NotCompared
			more = append(more, newRow(row.ID, benchfile.Time, NotComparable, "it reports no unit that can be judged"))
		}
	}
	for _, counter := range counters {
		*counter++
	}
	return more
}

func (c *Counts) counter(row Row) *int {
	switch {
	case row.Base.Finite() && row.Head.Finite(), row.Verdict == Regression, row.Verdict == Improvement:
		return &c.Compared
	case row.Verdict == Added:
		return &c.Added
	case row.Verdict.Overall() == Pass:
		return &c.Skipped
	}
	return &c.NotCompared
}
