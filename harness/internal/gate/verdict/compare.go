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
	// Rule's threshold may be zero, for that of the gate which saved the files,
	// or else the default.
	Rule Rule
	// IgnoreMachine compares files that would give a [MachineError].
	IgnoreMachine bool
	// NotComparable gives, by name, why a benchmark of unpaired files must not be judged.
	NotComparable map[string]string
}

// Compare judges head against base.
func Compare(base, head *benchfile.File, opts Options) (*Report, error) {
	if err := cmp.Or(base.Check(), head.Check()); err != nil {
		return nil, err
	}
	saved, err := readPairing(base, head)
	if err != nil {
		return nil, err
	}
	if saved != nil {
		e, err := saved.restore(base, head, opts.Rule)
		if err != nil {
			return nil, err
		}
		return e.Report(), nil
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
	return report.finish(append(judge(comparisons(matches, base, head), rule), setAside...)), nil
}

// NotFiniteNotes says which units had values that were left out, if any did.
func NotFiniteNotes(units []string) []string {
	if len(units) == 0 {
		return nil
	}
	return []string{fmt.Sprintf("Values of %s that are not finite were left out.", abridge.List(units, 8))}
}

func comparisons(matches []*match, base, head *benchfile.File) []comparison {
	units := map[string]unit{}
	describe := func(name string) unit {
		u, ok := units[name]
		if !ok {
			u = describeUnit(name, base.Units, head.Units)
			units[name] = u
		}
		return u
	}
	all := make([]comparison, 0, len(matches))
	absent := &benchfile.Benchmark{}
	for _, m := range matches {
		b, h := cmp.Or(m.sides[Base], absent), cmp.Or(m.sides[Head], absent)
		for _, s := range b.Series {
			c := comparison{id: m.id, unit: describe(s.Unit), base: s.Values}
			if other := h.Find(s.Unit); other != nil {
				c.head, c.mirror = other.Values, c.unit.mirrorsTime(b) && c.unit.mirrorsTime(h)
			}
			all = append(all, c)
		}
		for _, s := range h.Series {
			if b.Find(s.Unit) == nil {
				all = append(all, comparison{id: m.id, unit: describe(s.Unit), head: s.Values})
			}
		}
	}
	return all
}

// judge shares the false alarm rate among the comparisons, by Bonferroni's
// bound. It uses every core, since benchmath's exact U test is slow.
func judge(all []comparison, rule Rule) []Row {
	tests := 0
	for _, c := range all {
		if c.canAlarm() {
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
