// Package claims judges the ten claims that the suite of that name measures.
//
// [Judge] needs only a [harness.Run], fresh or read from a file. Each claim is a
// few checks on the cases of one group, and holds if all of them do. A check
// that compares two cases asks for a difference beyond the noise and above 2%,
// and always gives its figures.
package claims

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/shufflebench/shufflebench/harness"
	"github.com/shufflebench/shufflebench/harness/internal/render"
	"github.com/shufflebench/shufflebench/harness/summary"
)

type claim struct {
	statement string
	units     []harness.Unit
	check     func(*trial)
}

// Judge gives a finding for each claim whose group, such as "claim5", is in the run.
func Judge(run *harness.Run) []summary.Finding {
	var findings []summary.Finding
	for i, c := range all {
		group := fmt.Sprint("claim", i+1)
		t := trial{results: where(run.Results, func(c harness.Case) bool { return c.Group == group })}
		if len(t.results) == 0 {
			continue
		}
		c.check(&t)
		f := summary.Finding{Group: group, Statement: c.statement, Units: c.units}
		switch {
		case t.lacks != "":
			f.Outcome, f.Reason = summary.NotMeasured, t.lacks
		case len(t.against) == 0:
			f.Outcome, f.Reason = summary.Held, strings.Join(t.support, "; ")
		default:
			f.Outcome, f.Reason = summary.DidNotHold, strings.Join(t.against, "; ")
			if len(t.support) > 0 {
				f.Reason += ". The rest did: " + strings.Join(t.support, "; ")
			}
		}
		findings = append(findings, f)
	}
	return findings
}

// A trial gathers the evidence on one claim. Once it lacks a case, the rest of
// the evidence is ignored, so checks need not test for that.
type trial struct {
	results          []*harness.Result
	support, against []string
	lacks            string
}

type filter func(harness.Case) bool

func impl(name string) filter { return func(c harness.Case) bool { return c.Impl == name } }

func where(results []*harness.Result, filters ...filter) []*harness.Result {
	return slices.DeleteFunc(slices.Clone(results), func(r *harness.Result) bool {
		return slices.ContainsFunc(filters, func(f filter) bool { return !f(r.Case) })
	})
}

const narrowed = "the run lacks some of its cases"

func (t *trial) lack(reason string) { t.lacks = cmp.Or(t.lacks, reason) }

// sweep lists the matching cases in ascending order of along. There are always
// at least so many; empty ones stand in for those that the run lacks.
func (t *trial) sweep(least int, along func(harness.Case) float64, filters ...filter) []*harness.Result {
	found := where(t.results, filters...)
	slices.SortStableFunc(found, func(a, b *harness.Result) int { return cmp.Compare(along(a.Case), along(b.Case)) })
	for _, r := range found {
		if r.Status != harness.OK && r.Status != harness.OutOfMemory {
			t.lack(fmt.Sprintf("%v: %s", r.Case, r.Status))
		}
	}
	for len(found) < least {
		t.lack(narrowed)
		found = append(found, new(harness.Result))
	}
	return found
}

// ends gives the first and the last case of a sweep, which must differ in along.
func (t *trial) ends(along func(harness.Case) float64, filters ...filter) (first, last *harness.Result) {
	found := t.sweep(2, along, filters...)
	first, last = found[0], found[len(found)-1]
	if along(first.Case) == along(last.Case) {
		t.lack(narrowed)
	}
	return first, last
}

// twin finds the case that is r's but for one change.
func (t *trial) twin(r *harness.Result, change func(*harness.Case)) *harness.Result {
	want := r.Case
	change(&want)
	return t.one(func(c harness.Case) bool {
		c.Labels = want.Labels // they spell the settings, so they changed too
		return reflect.DeepEqual(c, want)
	})
}

// rival is r's case under another implementation.
func (t *trial) rival(r *harness.Result, name string) *harness.Result {
	return t.twin(r, func(c *harness.Case) { c.Impl = name })
}

func (t *trial) one(f filter) *harness.Result { return t.sweep(1, records, f)[0] }

func (t *trial) note(held bool, format string, args ...any) {
	if text := fmt.Sprintf(format, args...); held {
		t.support = append(t.support, text)
	} else {
		t.against = append(t.against, text)
	}
}

// A side is a case, and what a sentence calls it.
type side struct {
	name string
	*harness.Result
}

func byImpl(r *harness.Result) side { return side{r.Case.Impl, r} }

// clearlyBelow also wants a difference that matters. A count may differ by a
// few bytes in every sample, and that proves no claim.
func (s side) clearlyBelow(other side, u harness.Unit) bool {
	const margin = 1.02
	return s.Below(other.Result, u) && s.Median(u)*margin < other.Median(u)
}

// lower checks that a has less of a unit than b. what names the quantity.
func (t *trial) lower(what string, u harness.Unit, a, b side) {
	t.compare(a.clearlyBelow(b, u), what, u, a, b)
}

// notLower checks that a has no less of a unit than b.
func (t *trial) notLower(what string, u harness.Unit, a, b side) {
	t.compare(!a.clearlyBelow(b, u), what, u, a, b)
}

func (t *trial) compare(held bool, what string, u harness.Unit, a, b side) {
	for _, s := range []side{a, b} {
		if s.Status != harness.OK {
			t.note(false, "%s is unknown for %s, which ran out of memory", what, s.name)
			return
		}
	}
	remark := ""
	if summary.Figure(a.Result, u) != summary.Figure(b.Result, u) && !a.clearlyBelow(b, u) && !b.clearlyBelow(a, u) {
		remark = ", which is too close to call"
	}
	t.note(held, "%s was %s for %s and %s for %s%s", what, summary.Figure(a.Result, u), a.name, summary.Figure(b.Result, u), b.name, remark)
}

// outlasts checks that one design finishes every job, and that another does not.
func (t *trial) outlasts(survivor, victim string) {
	for _, r := range t.sweep(1, records, impl(victim)) {
		other := t.rival(r, survivor)
		job := fmt.Sprintf("%s in a budget of %s", render.Bytes(float64(r.InputBytes)), render.Bytes(float64(r.Case.Memory)))
		switch {
		case other.Status != harness.OK:
			t.note(false, "%s ran out of memory on %s", survivor, job)
			return
		case r.Status == harness.OutOfMemory:
			t.note(true, "on %s, %s ran out of memory and %s finished in %s", job, victim, survivor, summary.Figure(other, harness.WallNs))
		}
	}
	if len(t.support) == 0 {
		t.note(false, "%s finished every job too", victim)
	}
}
