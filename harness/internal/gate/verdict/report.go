package verdict

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"

	"github.com/shufflebench/shufflebench/harness/internal/benchfile"
	"github.com/shufflebench/shufflebench/harness/internal/slicex"
	"github.com/shufflebench/shufflebench/harness/internal/stats"
)

// A Verdict is the judgement of a row or, for the first three, of a report.
type Verdict string

// The verdicts. Scripts depend on their spelling.
const (
	Pass          Verdict = "pass"
	Regression    Verdict = "regression"
	Inconclusive  Verdict = "inconclusive"
	Improvement   Verdict = "improvement"
	Accepted      Verdict = "accepted"
	Added         Verdict = "added"
	Skipped       Verdict = "skipped"
	Removed       Verdict = "removed"
	NotComparable Verdict = "not-comparable"
)

// Overall is what a row's verdict counts as in its report: Pass, Regression or Inconclusive.
func (v Verdict) Overall() Verdict {
	switch v {
	case Regression:
		return Regression
	case Inconclusive, Removed, NotComparable:
		return Inconclusive
	default:
		return Pass
	}
}

func worse(a, b Verdict) Verdict {
	if a == Regression || b.Overall() == Pass {
		return a
	}
	return b.Overall()
}

// An ID tells one benchmark from the others of a report.
type ID struct {
	Package string `json:"package,omitempty"`
	Name    string `json:"name"`
}

// IDOf names a benchmark by its "pkg" header and its own name.
func IDOf(b *benchfile.Benchmark) ID { return ID{b.Config["pkg"], b.Name} }

// Qualified is the name with its package, if it has one.
func (id ID) Qualified() string {
	if id.Package == "" {
		return id.Name
	}
	return id.Package + "." + id.Name
}

// A Number is null in JSON when it is unknown (NaN) or unbounded.
type Number float64

// Unknown stands for a figure that does not exist.
var Unknown = Number(math.NaN())

// Finite tells whether n has a value.
func (n Number) Finite() bool { return !math.IsNaN(float64(n)) && !math.IsInf(float64(n), 0) }

// MarshalJSON implements [json.Marshaler].
func (n Number) MarshalJSON() ([]byte, error) {
	switch {
	case !n.Finite():
		return []byte("null"), nil
	case n == 0:
		return []byte("0"), nil // not "-0"
	}
	return json.Marshal(float64(n))
}

// A Row compares one benchmark in one unit.
type Row struct {
	ID   ID     `json:"-"`
	Name string `json:"name"` // with its package, when the report has several
	Unit string `json:"unit"`
	Base Number `json:"base"` // the median
	Head Number `json:"head"`
	// BaseRange and HeadRange are benchstat's 95% intervals of the medians.
	BaseRange [2]Number `json:"base_range"`
	HeadRange [2]Number `json:"head_range"`
	// Change is head over base, less one; Low and High bound it at 97.5% each.
	Change Number `json:"change"`
	Low    Number `json:"low"`
	High   Number `json:"high"`
	// P is benchstat's for unpaired samples. For pairs it is the one-sided p-value
	// of "no slower", and is valid no matter when sampling stopped.
	P       Number  `json:"p"`
	N       int     `json:"n"`               // pairs, or samples on the side that has fewer
	Verdict Verdict `json:"verdict"`         // empty for an unjudged row
	Exact   bool    `json:"exact,omitempty"` // judged without statistics
	Needs   int     `json:"needs,omitempty"` // about the N that would decide an inconclusive row
	Note    string  `json:"note,omitempty"`
}

func newRow(id ID, unit string, verdict Verdict, note string) Row {
	none := [2]Number{Unknown, Unknown}
	return Row{
		ID: id, Unit: unit, Verdict: verdict, Note: note, BaseRange: none, HeadRange: none,
		Base: Unknown, Head: Unknown, Change: Unknown, Low: Unknown, High: Unknown, P: Unknown,
	}
}

// summarize gives benchstat's centre and interval of ascending values.
func (u unit) summarize(sorted []float64) (Number, [2]Number) {
	s := stats.Summarize(sorted, u.exact)
	return Number(s.Center), [2]Number{Number(s.Lo), Number(s.Hi)}
}

// summaryRow starts the row of two sides' ascending values. It has a verdict only if a side has none.
func summaryRow(id ID, u unit, base, head []float64) Row {
	row := newRow(id, u.name, "", "")
	row.N = min(len(base), len(head))
	if len(base) > 0 {
		row.Base, row.BaseRange = u.summarize(base)
	} else {
		row.Verdict, row.N = Added, len(head)
	}
	if len(head) > 0 {
		row.Head, row.HeadRange = u.summarize(head)
	} else {
		row.Verdict, row.N = Removed, len(base)
	}
	return row
}

// setChange fills in the change from slowdowns. There is none over a zero base.
func (r *Row) setChange(u unit, estimate, low, high float64) {
	if r.Base == 0 {
		return
	}
	r.Change, r.Low, r.High = u.change(estimate), u.change(low), u.change(high)
	if math.IsInf(low, 0) {
		r.Low = Unknown
	}
	if math.IsInf(high, 0) {
		r.High = Unknown
	}
	if u.sign < 0 {
		r.Low, r.High = r.High, r.Low
	}
}

func (r *Row) setExact(u unit, l limits, partial bool) {
	r.Exact, r.P = true, 0
	if r.Base == r.Head {
		r.P = 1
	}
	r.Verdict = l.exact(u, float64(r.Base), float64(r.Head), partial)
	if r.Base != 0 {
		r.Change = r.Head/r.Base - 1
		r.Low, r.High = r.Change, r.Change
	}
}

// A Report is the judgement of two versions.
type Report struct {
	Verdict   Verdict `json:"verdict"`
	Paired    bool    `json:"paired"`
	Threshold float64 `json:"threshold"`
	// Geomean is the mean change in wall time of the benchmarks on both sides.
	Geomean  Number   `json:"geomean"`
	Counts   Counts   `json:"benchmarks"`
	Rows     []Row    `json:"results"`
	Unjudged []Row    `json:"unjudged,omitempty"` // units that do not decide
	Notes    []string `json:"notes,omitempty"`
}

// finish sorts rows into judged and unjudged, and derives all that follows from them.
func (r *Report) finish(rows []Row) *Report {
	qualify := slices.ContainsFunc(rows, func(row Row) bool { return row.ID.Package != "" && row.ID.Package != rows[0].ID.Package })
	rows = append(rows, r.Counts.tally(rows)...)
	r.Verdict, r.Rows = Pass, make([]Row, 0, len(rows))
	var logSum, timed float64
	for _, row := range rows {
		row.Name = row.ID.Name
		if qualify {
			row.Name = row.ID.Qualified()
		}
		if row.Verdict == "" {
			r.Unjudged = append(r.Unjudged, row)
			continue
		}
		r.Rows = append(r.Rows, row)
		r.Verdict = worse(r.Verdict, row.Verdict)
		if row.Unit == benchfile.Time && row.Change.Finite() && row.Change > -1 {
			logSum += math.Log1p(float64(row.Change))
			timed++
		}
	}
	r.Geomean = Number(math.Expm1(logSum / timed))
	// A report that compared nothing passes only if all of its benchmarks are new.
	if c := r.Counts; c.Compared == 0 && (c.Added == 0 || c.Skipped > 0) {
		r.Verdict = worse(r.Verdict, Inconclusive)
	}
	undirected := slicex.Where(r.Unjudged, func(row Row) bool { return row.Note == NoDirection })
	for _, name := range slicex.Distinct(undirected, func(row Row) string { return row.Unit }) {
		r.Notes = append(r.Notes, fmt.Sprintf(
			`%s is not judged, since its direction is unknown; print "Unit %[1]s better=lower" (or higher) with the results.`, name))
	}
	return r
}

// NoDirection is the note of a row that is not judged, since more could be better or worse.
const NoDirection = "direction unknown"

const belowZero = "values below zero have no ratio"
