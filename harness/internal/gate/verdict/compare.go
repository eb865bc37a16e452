package verdict

import (
	"cmp"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/perf/benchfmt"

	"github.com/shufflebench/shufflebench/harness/internal/benchfile"
	"github.com/shufflebench/shufflebench/harness/internal/slicex"
	"github.com/shufflebench/shufflebench/internal/abridge"
)

// Options adjust [Compare].
type Options struct {
	// If Rule's threshold is zero, Compare takes the one that a gate saved in the files,
	// or else the default.
	Rule Rule
	// IgnoreMachine compares files even if their CPU, system or GOMAXPROCS differ.
	IgnoreMachine bool
	// NotComparable gives, by name, why a benchmark of unpaired files must not be judged.
	NotComparable map[string]string
}

// Compare judges head against base. Both must have passed [benchfile.File.Check].
func Compare(base, head *benchfile.File, opts Options) (*Report, error) {
	if fromOneExperiment(base, head) {
		return restore(base, head, opts.Rule)
	}

	matches, notes, err := matchFiles(base, head, opts.IgnoreMachine)
	if err != nil {
		return nil, err
	}
	for _, f := range []*benchfile.File{base, head} {
		for _, name := range f.Skipped {
			notes = append(notes, fmt.Sprintf("%s was skipped in %s.", name, f.Name))
		}
		notes = append(notes, NotFiniteNotes(f.NotFinite)...)
	}
	rule := opts.Rule
	rule.Threshold = cmp.Or(rule.Threshold, DefaultThreshold)
	report := &Report{Threshold: rule.Threshold, Notes: notes}
	var tests []unpairedTest
	var setAside []Row
	for _, m := range matches {
		why, notComparable := opts.NotComparable[m.id.Name]
		switch {
		case !m.has(Base) && base.Skips(m.id.Name):
			setAside = append(setAside, newRow(m.id, benchfile.Time, NotComparable, "the base skips it"))
		case notComparable:
			setAside = append(setAside, newRow(m.id, benchfile.Time, NotComparable, why))
		default:
			tests = append(tests, m.tests(base.Units, head.Units)...)
		}
	}
	for _, name := range head.Skipped {
		if slices.Contains(base.Skipped, name) {
			report.Counts.Skipped++ // a file does not say in which package, so it has no row
		}
	}
	return report.finish(append(judge(tests, rule), setAside...)), nil
}

// NotFiniteNotes says which units had values that were left out, if any did.
func NotFiniteNotes(units []string) []string {
	if len(units) == 0 {
		return nil
	}
	return []string{fmt.Sprintf("Values of %s that are not finite were left out.", abridge.List(units, 8))}
}

// tests lists a test for each unit of the benchmark.
func (m *match) tests(declared ...benchfmt.UnitMetadataMap) (tests []unpairedTest) {
	base, head := &m.sides[Base], &m.sides[Head]
	for _, name := range slicex.Distinct(slices.Concat(base.Series, head.Series), func(s benchfile.Series) string { return s.Unit }) {
		u := describeUnit(name, declared...)
		tests = append(tests, unpairedTest{m.id, u, base.Values(name), head.Values(name), u.repeatsTime(base) && u.repeatsTime(head)})
	}
	return tests
}

// judge divides the false alarm rate equally among the tests (Bonferroni's
// correction). It uses every core, since benchstat's exact U test is slow.
func judge(all []unpairedTest, rule Rule) []Row {
	tests := 0
	for _, c := range all {
		if c.canRegressByChance() {
			tests++
		}
	}
	rate := falseAlarmRate / float64(max(tests, 1))
	rows := make([]Row, len(all))
	var next atomic.Int64
	var workers sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), len(all)) {
		workers.Go(func() {
			for i := int(next.Add(1)) - 1; i < len(all); i = int(next.Add(1)) - 1 {
				rows[i] = all[i].row(rule.limits(all[i].id), rate)
			}
		})
	}
	workers.Wait()
	return rows
}
