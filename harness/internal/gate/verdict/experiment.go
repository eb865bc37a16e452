package verdict

import (
	"cmp"
	"maps"
	"slices"

	summary "github.com/montanaflynn/stats"
	"golang.org/x/perf/benchfmt"

	"github.com/shufflebench/shufflebench/harness/internal/benchfile"
	"github.com/shufflebench/shufflebench/harness/internal/stats"
)

// An Experiment is two versions sampled in pairs. Its error rates hold only if
// chance alone chose which side of each pair ran first.
type Experiment struct {
	Rule Rule
	// Header is saved in both files, so that benchstat sets them side by side.
	Header map[string]string
	// LeftOut counts the benchmarks that were not selected.
	LeftOut int

	units    benchfmt.UnitMetadataMap
	trials   []*Trial
	byID     map[ID]*Trial
	findings []Finding
	family   int // the benchmarks that share the false alarm rate
}

// A Finding settles a benchmark by something else than its numbers: it is new,
// gone, fed other input, or wrong.
type Finding struct {
	ID
	Verdict Verdict `json:"verdict"`
	Note    string  `json:"note,omitempty"`
}

// NewExperiment starts an experiment with no samples.
func NewExperiment(rule Rule) *Experiment {
	return &Experiment{Rule: rule, Header: map[string]string{}, units: benchfmt.UnitMetadataMap{}, byID: map[ID]*Trial{}}
}

// Declare adds Unit lines. They apply to the units that a trial meets afterwards.
func (e *Experiment) Declare(units benchfmt.UnitMetadataMap) { maps.Copy(e.units, units) }

// Trial returns the trial of a benchmark, and starts it if need be. Start them
// all before acting on a regression, since each one raises the bar.
func (e *Experiment) Trial(id ID) *Trial {
	t := e.byID[id]
	if t == nil {
		t = &Trial{ID: id, experiment: e}
		e.byID[id] = t
		e.trials = append(e.trials, t)
		e.family++
	}
	return t
}

// Trials lists the trials in the order in which they were started.
func (e *Experiment) Trials() []*Trial { return e.trials }

// Settle records a finding, which replaces any samples of its benchmark.
func (e *Experiment) Settle(f Finding) {
	e.findings = append(e.findings, f)
	if t := e.byID[f.ID]; t != nil {
		delete(e.byID, f.ID)
		e.trials = slices.DeleteFunc(e.trials, func(other *Trial) bool { return other == t })
	}
}

// Report judges the samples so far.
func (e *Experiment) Report() *Report {
	var rows []Row
	for _, t := range e.trials {
		rows = append(rows, t.Rows()...)
	}
	for _, f := range e.findings {
		rows = append(rows, newRow(f.ID, benchfile.Time, f.Verdict, f.Note))
	}
	return (&Report{Paired: true, Threshold: e.Rule.Threshold, Counts: Counts{LeftOut: e.LeftOut}}).finish(rows)
}

// A Trial is the pairs of one benchmark.
type Trial struct {
	ID ID

	experiment *Experiment
	tracks     []*track
	tests      int // the tracks that share this benchmark's part of the false alarm rate
	iters      [2]int
}

// Add records one pair. Where a side holds several values, its median is the
// sample. Add keeps neither argument.
func (t *Trial) Add(base, head *benchfile.Benchmark) {
	t.start(base, head)
	for _, k := range t.tracks {
		b, h := base.Find(k.name), head.Find(k.name)
		if b != nil && h != nil && !k.oneSided() {
			k.add(median(b.Values), median(h.Values))
		}
	}
}

func median(values []float64) float64 {
	if len(values) == 1 {
		return values[0]
	}
	m, _ := summary.Median(values) // fails only without values, and a series has some
	return m
}

// start gives the trial a track for each unit of its first pair.
func (t *Trial) start(base, head *benchfile.Benchmark) {
	if t.tracks != nil {
		return
	}
	t.iters = [2]int{base.Iters, head.Iters}
	rule := t.experiment.Rule
	limits := rule.limits(t.ID)
	for _, s := range slices.Concat(head.Series, base.Series) {
		if t.track(s.Unit) != nil {
			continue
		}
		u := describeUnit(s.Unit, t.experiment.units)
		k := &track{
			unit: u, written: s.Written, limits: limits, clipper: stats.ClipperFor(rule.Threshold), slower: stats.NewEProcess(), within: stats.NewEProcess(),
			tested: u.directed && (!rule.TimeAndCounts || u.exact || u.name == benchfile.Time),
		}
		switch {
		case base.Find(s.Unit) == nil:
			k.head = []float64{median(s.Values)}
		case head.Find(s.Unit) == nil:
			k.base = []float64{median(s.Values)}
		case k.tested && !u.exact && !u.mirrorsTime(head):
			t.tests++
		}
		t.tracks = append(t.tracks, k)
	}
	for _, k := range t.tracks {
		if k.isAllocation() {
			k.allocs = t.track(allocs)
		}
	}
}

func (t *Trial) track(unit string) *track {
	for _, k := range t.tracks {
		if k.name == unit {
			return k
		}
	}
	return nil
}

// alarm is the e-value that proves a regression: Bonferroni's bound over the
// benchmarks, and within each over its units.
func (t *Trial) alarm() float64 {
	return float64(t.experiment.family*cmp.Or(t.tests, 1)) / falseAlarmRate
}

// A Standing says whether a trial needs more pairs.
type Standing struct {
	Verdict Verdict // Inconclusive while it does; else Pass or Regression
	Suspect bool    // it looks slower, so more pairs are likely to prove that
}

// Standing is cheap enough to ask after every pair.
func (t *Trial) Standing() Standing {
	s := Standing{Verdict: Pass}
	if t.tracks == nil {
		s.Verdict = Inconclusive
	}
	for _, k := range t.tracks {
		v := k.decide(t.alarm())
		s.Verdict = worse(s.Verdict, v)
		s.Suspect = s.Suspect || v == Inconclusive && k.suspect()
	}
	return s
}

// Rows judges each unit.
func (t *Trial) Rows() []Row {
	rows := make([]Row, len(t.tracks))
	for i, k := range t.tracks {
		rows[i] = k.row(t.ID, t.alarm())
	}
	return rows
}

// Samples gives the pairs in one unit. The trial still owns them.
func (t *Trial) Samples(unit string) (base, head []float64) {
	if k := t.track(unit); k != nil && !k.oneSided() {
		return k.base, k.head
	}
	return nil, nil
}
