package verdict

import (
	"cmp"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/shufflebench/shufflebench/harness/internal/benchfile"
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

// Compare judges head against base.
func Compare(base, head *benchfile.File, opts Options) (*Report, error) {
	if err := cmp.Or(base.Check(), head.Check()); err != nil {
		return nil, err
	}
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
	var setAside []Row
	matches = slices.DeleteFunc(matches, func(m *match) bool {
		why, ok := opts.NotComparable[m.id.Name]
		if m.sides[Base] == nil && base.Skips(m.id.Name) {
			why, ok = "the base skips it", true
		}
		if ok {
			setAside = append(setAside, newRow(m.id, benchfile.Time, NotComparable, why))
		}
		return ok
	})
	for _, name := range head.Skipped {
		if slices.Contains(base.Skipped, name) {
			report.Counts.Skipped++ // a file does not say in which package, so it has no row
		}
	}
	return report.finish(append(judge(unpairedTests(matches, base, head), rule), setAside...)), nil
}

// NotFiniteNotes says which units had values that were left out, if any did.
func NotFiniteNotes(units []string) []string {
	if len(units) == 0 {
		return nil
	}
	return []string{fmt.Sprintf("Values of %s that are not finite were left out.", abridge.List(units, 8))}
}

// unpairedTests lists a test for each unit of each benchmark.
func unpairedTests(matches []*match, base, head *benchfile.File) []unpairedTest {
	units := map[string]unit{}
	describe := func(name string) unit {
		u, ok := units[name]
		if !ok {
			u = describeUnit(name, base.Units, head.Units)
			units[name] = u
		}
		return u
	}
	all := make([]unpairedTest, 0, len(matches))
	absent := &benchfile.Benchmark{}
	for _, m := range matches {
		b, h := cmp.Or(m.sides[Base], absent), cmp.Or(m.sides[Head], absent)
		for _, s := range b.Series {
			c := unpairedTest{id: m.id, unit: describe(s.Unit), base: s.Values}
			if other := h.Find(s.Unit); other != nil {
				c.head, c.repeatsTime = other.Values, c.unit.repeatsTime(b) && c.unit.repeatsTime(h)
			}
			all = append(all, c)
		}
		for _, s := range h.Series {
			if b.Find(s.Unit) == nil {
				all = append(all, unpairedTest{id: m.id, unit: describe(s.Unit), head: s.Values})
			}
		}
	}
	return all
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
