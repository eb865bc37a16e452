// Package claims judges the ten claims that the suite of that name measures.
//
// [Judge] needs only a [harness.Run], fresh or read from a file. Each claim is a
// few checks on the cases of one group, and holds if all of them do. A check
// that compares two cases asks package stats whether the difference is real, wants
// it to be above 2% too, and always gives its figures.
package claims

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/shufflebench/shufflebench/harness"
	"github.com/shufflebench/shufflebench/harness/internal/render"
	"github.com/shufflebench/shufflebench/harness/internal/slicex"
	"github.com/shufflebench/shufflebench/harness/internal/stats"
	"github.com/shufflebench/shufflebench/harness/internal/unit"
)

// A Finding is a claim, and what the run showed of it.
type Finding struct {
	Group     string  `json:"group"`
	Statement string  `json:"statement"`
	Outcome   Outcome `json:"outcome"`
	// Reason gives the figures behind the outcome.
	Reason string `json:"reason"`
	// Units are those that the group's tables should show.
	Units []harness.Unit `json:"-"`
}

// An Outcome is what the run showed of a claim.
type Outcome string

// The outcomes.
const (
	Held        Outcome = "held"
	DidNotHold  Outcome = "did not hold"
	CannotTell  Outcome = "cannot tell" // no check failed, but one had too few samples
	NotMeasured Outcome = "not measured"
)

type claim struct {
	statement string
	units     []harness.Unit
	check     func(*evidence)
}

// Judge gives a finding for each claim whose group, such as "claim5", is in the run.
func Judge(run *harness.Run) []Finding {
	var findings []Finding
	for i, c := range all {
		group := fmt.Sprint("claim", i+1)
		e := evidence{results: where(run.Results, func(c harness.Case) bool { return c.Group == group })}
		if len(e.results) == 0 {
			continue
		}
		c.check(&e)
		outcome, reason := e.outcome()
		findings = append(findings, Finding{group, c.statement, outcome, reason, c.units})
	}
	return findings
}

// evidence gathers what the checks of one claim found. Once a case is missing, the rest
// of the evidence is ignored, so checks need not test for that.
type evidence struct {
	results                     []*harness.Result
	support, against, undecided []string
	lacks                       string
}

func (e *evidence) outcome() (Outcome, string) {
	switch {
	case e.lacks != "":
		return NotMeasured, e.lacks
	case len(e.against) > 0:
		reason := strings.Join(slices.Concat(e.against, e.undecided), "; ")
		if len(e.support) > 0 {
			reason += ". The rest did: " + strings.Join(e.support, "; ")
		}
		return DidNotHold, reason
	case len(e.undecided) > 0:
		return CannotTell, strings.Join(slices.Concat(e.undecided, e.support), "; ")
	}
	return Held, strings.Join(e.support, "; ")
}

type filter func(harness.Case) bool

func impl(name string) filter { return func(c harness.Case) bool { return c.Impl == name } }

func where(results []*harness.Result, filters ...filter) []*harness.Result {
	return slicex.Where(results, func(r *harness.Result) bool {
		return !slices.ContainsFunc(filters, func(f filter) bool { return !f(r.Case) })
	})
}

const narrowed = "the run lacks some of its cases"

func (e *evidence) lack(reason string) { e.lacks = cmp.Or(e.lacks, reason) }

// sweep lists the matching cases in ascending order of along. If the run has fewer than
// least of them, the claim is not measured, and empty results make up the number.
func (e *evidence) sweep(least int, along func(harness.Case) float64, filters ...filter) []*harness.Result {
	found := where(e.results, filters...)
	slices.SortStableFunc(found, func(a, b *harness.Result) int { return cmp.Compare(along(a.Case), along(b.Case)) })
	for _, r := range found {
		if r.Status != harness.OK && r.Status != harness.OutOfMemory {
			e.lack(fmt.Sprintf("%v: %s", r.Case, r.Status))
		}
	}
	for len(found) < least {
		e.lack(narrowed)
		found = append(found, new(harness.Result))
	}
	return found
}

// ends gives the first and the last case of a sweep, which must differ in along.
func (e *evidence) ends(along func(harness.Case) float64, filters ...filter) (first, last *harness.Result) {
	found := e.sweep(2, along, filters...)
	first, last = found[0], found[len(found)-1]
	if along(first.Case) == along(last.Case) {
		e.lack(narrowed)
	}
	return first, last
}

// variant finds the result whose case differs from r's only by this change.
func (e *evidence) variant(r *harness.Result, change func(*harness.Case)) *harness.Result {
	want := r.Case
	change(&want)
	return e.sweep(1, records, func(c harness.Case) bool {
		c.Labels = want.Labels // they spell the settings, so they changed too
		return reflect.DeepEqual(c, want)
	})[0]
}

// withImpl finds the result of r's case under another implementation.
func (e *evidence) withImpl(r *harness.Result, name string) *harness.Result {
	return e.variant(r, func(c *harness.Case) { c.Impl = name })
}

func (e *evidence) note(held bool, format string, args ...any) {
	if text := fmt.Sprintf(format, args...); held {
		e.support = append(e.support, text)
	} else {
		e.against = append(e.against, text)
	}
}

// A side is a case, and what a sentence calls it.
type side struct {
	name string
	*harness.Result
}

func byImpl(r *harness.Result) side { return side{r.Case.Impl, r} }

func figure(r *harness.Result, u harness.Unit) string { return unit.Format(r.Median(u), u) }

// lower checks that a has less of a unit than b. what names the quantity.
func (e *evidence) lower(what string, u harness.Unit, a, b side) { e.compare(true, what, u, a, b) }

// notLower checks that a has no less of a unit than b.
func (e *evidence) notLower(what string, u harness.Unit, a, b side) { e.compare(false, what, u, a, b) }

func (e *evidence) compare(wantLower bool, what string, u harness.Unit, a, b side) {
	for _, s := range []side{a, b} {
		if s.Status != harness.OK {
			e.note(false, "%s is unknown for %s, which ran out of memory", what, s.name)
			return
		}
	}
	text := fmt.Sprintf("%s was %s for %s and %s for %s", what, figure(a.Result, u), a.name, figure(b.Result, u), b.name)
	difference := stats.Compare(a.Values(u), b.Values(u))
	if difference == stats.TooFewSamples {
		e.undecided = append(e.undecided, text+", on too few samples to tell")
		return
	}
	// A count may differ by a few bytes in every sample. That is real, but proves no claim.
	const leastFactor = 1.02
	matters := difference != stats.WithinNoise && max(a.Median(u), b.Median(u)) > leastFactor*min(a.Median(u), b.Median(u))
	if !matters && figure(a.Result, u) != figure(b.Result, u) {
		text += ", which is too close to call"
	}
	e.note(wantLower == (matters && difference == stats.Lower), "%s", text)
}

// needsLessMemory checks that one design finishes every job, and that another runs out of memory on some.
func (e *evidence) needsLessMemory(finishes, runsOut string) {
	for _, r := range e.sweep(1, records, impl(runsOut)) {
		other := e.withImpl(r, finishes)
		job := fmt.Sprintf("%s in a budget of %s", render.Bytes(float64(r.InputBytes)), render.Bytes(float64(r.Case.Memory)))
		switch {
		case other.Status != harness.OK:
			e.note(false, "%s ran out of memory on %s", finishes, job)
			return
		case r.Status == harness.OutOfMemory:
			e.note(true, "on %s, %s ran out of memory and %s finished in %s", job, runsOut, finishes, figure(other, harness.WallNs))
		}
	}
	if len(e.support) == 0 {
		e.note(false, "%s finished every job too", runsOut)
	}
}
