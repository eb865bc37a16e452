package ranking

import (
	"fmt"
	"slices"
	"strings"

	"github.com/shufflebench/shufflebench/harness"
	"github.com/shufflebench/shufflebench/harness/internal/render"
	"github.com/shufflebench/shufflebench/harness/internal/slicex"
)

// Shape describes the data and the job, as far as they are the same in every row. What
// a sweep varies is left to the table.
func (s Section) Shape() (data, job string) {
	rows := slicex.Distinct(s.FastestFirst(), func(r Row) float64 { return r.Median(harness.Rows) })
	facts := s.common(describeData)
	if len(rows) == 1 {
		facts = append(facts, render.Counted(int64(rows[0]), "row")+" out")
	}
	emulated := slices.ContainsFunc(s, func(r Row) bool { return r.Case.RTT > 0 || r.Case.Bandwidth > 0 })
	return strings.Join(facts, ", "), strings.Join(s.common(func(r Row) []string { return describeJob(r.Case, emulated) }), ", ")
}

// common keeps the facts that describe gives for every row.
func (s Section) common(describe func(Row) []string) []string {
	facts := describe(s[0])
	for _, r := range s {
		its := describe(r)
		facts = slices.DeleteFunc(facts, func(fact string) bool { return fact == "" || !slices.Contains(its, fact) })
	}
	return facts
}

func describeData(r Row) []string {
	return []string{
		when(r.Case.Input.Sample > 0, fmt.Sprintf("a %.4g%% sample", 100*r.Case.Input.Sample)),
		when(r.InputDigest != "", render.Counted(r.InputRecords, "record")),
		when(r.InputBytes > 0, render.Bytes(float64(r.InputBytes))),
	}
}

func describeJob(c harness.Case, emulated bool) []string {
	return []string{
		when(c.Maps > 0, render.Counted(c.Maps, "map")),
		when(c.Reducers > 0, render.Counted(c.Reducers, "reducer")),
		when(c.Executors > 0, render.Counted(c.Executors, "executor")),
		render.Counted(c.Cores, "slot"),
		when(c.Memory > 0, render.Bytes(float64(c.Memory))+" budget"),
		when(c.MemoryPolicy == "static", "static shares"),
		when(c.Combine, "map-side combine"),
		when(c.Codec != "none", string(c.Codec)),
		when(c.Overlap, "overlap"),
		when(c.Faults != "", "faults "+c.Faults),
		when(emulated, "emulated link"),
		when(c.RTT > 0, c.RTT.String()+" round trip"),
		when(c.Bandwidth > 0, fmt.Sprintf("%.4g MB/s", float64(c.Bandwidth)/1e6)),
	}
}

func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}
