package verdict

import (
	"cmp"
	"maps"
	"slices"

	"golang.org/x/perf/benchfmt"

	"github.com/shufflebench/shufflebench/harness/internal/benchfile"
	"github.com/shufflebench/shufflebench/harness/internal/stats"
)

// A Side is one of the two versions.
type Side int

// Head is the version under test, and Base the one that it is compared with.
const (
	Base Side = iota
	Head
)

func (s Side) String() string { return [...]string{"base", "head"}[s] }

// An Experiment is two versions sampled in pairs. Its error rates hold only if
// chance alone chose which side of each pair ran first.
type Experiment struct {
	Rule Rule
	// Header is saved in both files, so that benchstat sets them side by side.
	Header map[string]string
	// LeftOut counts the benchmarks that were not selected.
	LeftOut int

	units       benchfmt.UnitMetadataMap
	comparisons []*Comparison
	byID        map[ID]*Comparison
	findings    []Finding
	familySize  int // how many benchmarks share the false alarm rate
}

// A Finding is a verdict that does not come from timing: the benchmark is new or gone,
// its input changed, or its output was wrong.
type Finding struct {
	ID
	Verdict Verdict `json:"verdict"`
	Note    string  `json:"note,omitempty"`
}

// NewExperiment starts an experiment with no samples.
func NewExperiment(rule Rule) *Experiment {
	return &Experiment{Rule: rule, Header: map[string]string{}, units: benchfmt.UnitMetadataMap{}, byID: map[ID]*Comparison{}}
}

// Declare adds what Unit lines say. It affects only comparisons that have no pair yet.
func (e *Experiment) Declare(units benchfmt.UnitMetadataMap) { maps.Copy(e.units, units) }

// Comparison returns the comparison of a benchmark, and starts it if need be. Start them
// all before acting on a regression: the more there are, the more evidence one needs.
func (e *Experiment) Comparison(id ID) *Comparison {
	c := e.byID[id]
	if c == nil {
		c = &Comparison{ID: id, experiment: e}
		e.byID[id] = c
		e.comparisons = append(e.comparisons, c)
		e.familySize++
	}
	return c
}

// AddFinding records a finding, which replaces any samples of its benchmark.
func (e *Experiment) AddFinding(f Finding) {
	e.findings = append(e.findings, f)
	if c := e.byID[f.ID]; c != nil {
		delete(e.byID, f.ID)
		e.comparisons = slices.DeleteFunc(e.comparisons, func(other *Comparison) bool { return other == c })
	}
}

// Report judges the samples so far.
func (e *Experiment) Report() *Report {
	var rows []Row
	for _, c := range e.comparisons {
		for _, test := range c.units {
			rows = append(rows, test.row(c.ID, c.criticalEValue()))
		}
	}
	for _, f := range e.findings {
		rows = append(rows, newRow(f.ID, benchfile.Time, f.Verdict, f.Note))
	}
	return (&Report{Paired: true, Threshold: e.Rule.Threshold, Counts: Counts{LeftOut: e.LeftOut}}).finish(rows)
}

// A Comparison holds the pairs of one benchmark, and tests each of its units.
type Comparison struct {
	ID ID

	experiment *Experiment
	units      []*pairedTest
	tests      int // how many units share this benchmark's part of the false alarm rate
	iters      [2]int
}

// Add records one pair. Where a side holds several values, its median is the
// sample. Add keeps neither argument.
func (c *Comparison) Add(base, head *benchfile.Benchmark) {
	c.start(base, head)
	for _, test := range c.units {
		b, h := base.Find(test.name), head.Find(test.name)
		if b != nil && h != nil && !test.oneSided() {
			test.add(stats.MedianOfUnsorted(b.Values), stats.MedianOfUnsorted(h.Values))
		}
	}
}

// start sets up a test for each unit of the first pair. Later calls do nothing.
func (c *Comparison) start(base, head *benchfile.Benchmark) {
	if c.units != nil {
		return
	}
	c.iters = [2]int{base.Iters, head.Iters}
	rule := c.experiment.Rule
	limits := rule.limits(c.ID)
	for _, s := range slices.Concat(head.Series, base.Series) {
		if c.unit(s.Unit) != nil {
			continue
		}
		u := describeUnit(s.Unit, c.experiment.units)
		test := &pairedTest{
			unit: u, written: s.Written, limits: limits,
			clipper: stats.ClipperFor(rule.Threshold), slower: stats.NewEProcess(), within: stats.NewEProcess(),
			tested: u.directed && (!rule.TimeAndCounts || u.exact || u.name == benchfile.Time),
		}
		switch {
		case base.Find(s.Unit) == nil:
			test.head = []float64{stats.MedianOfUnsorted(s.Values)}
		case head.Find(s.Unit) == nil:
			test.base = []float64{stats.MedianOfUnsorted(s.Values)}
		case test.tested && !u.exact && !u.repeatsTime(head):
			c.tests++
		}
		c.units = append(c.units, test)
	}
	for _, test := range c.units {
		if test.isAllocation() {
			test.allocs = c.unit(allocs)
		}
	}
}

func (c *Comparison) unit(name string) *pairedTest {
	for _, test := range c.units {
		if test.name == name {
			return test
		}
	}
	return nil
}

// criticalEValue is the evidence that proves a regression. The false alarm rate is divided
// equally among the benchmarks, and within each among its units (Bonferroni's correction).
func (c *Comparison) criticalEValue() float64 {
	return float64(c.experiment.familySize*cmp.Or(c.tests, 1)) / falseAlarmRate
}

// A Status says whether a comparison needs more pairs.
type Status struct {
	Verdict     Verdict // Inconclusive while it does; else Pass or Regression
	LooksSlower bool    // more pairs are likely to prove a regression
}

// Status is cheap enough to ask after every pair.
func (c *Comparison) Status() Status {
	s := Status{Verdict: Pass}
	if c.units == nil {
		s.Verdict = Inconclusive
	}
	for _, test := range c.units {
		v := test.decide(c.criticalEValue())
		s.Verdict = worse(s.Verdict, v)
		s.LooksSlower = s.LooksSlower || v == Inconclusive && test.looksSlower()
	}
	return s
}

// Samples gives the pairs in one unit. The comparison still owns them.
func (c *Comparison) Samples(unit string) (base, head []float64) {
	if test := c.unit(unit); test != nil && !test.oneSided() {
		return test.base, test.head
	}
	return nil, nil
}
