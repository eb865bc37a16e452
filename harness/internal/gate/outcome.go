package gate

import (
	"slices"

	"github.com/shufflebench/shufflebench/harness/internal/gate/verdict"
)

// An Outcome is the result of a run.
type Outcome struct {
	*verdict.Report
	// Seconds is the budget that was used.
	Seconds float64 `json:"seconds"`
	// NeedsSeconds is about the budget that would decide an inconclusive run.
	NeedsSeconds float64 `json:"needs_seconds,omitempty"`
	// Stopped says that a regression ended the run with cases undecided.
	Stopped bool          `json:"stopped,omitempty"`
	Why     []Explanation `json:"why,omitempty"`

	sampler *sampler
	trees   Trees
}

func (s *sampler) outcome() *Outcome {
	o := &Outcome{Seconds: s.spent.Seconds(), sampler: s}
	var unsampled int
	for _, j := range s.jobs {
		o.Stopped = o.Stopped || j.open && s.regressed && !s.KeepGoing
		if j.open && j.pairs == 0 {
			for _, id := range j.IDs {
				s.experiment.AddFinding(verdict.Finding{ID: id, Verdict: verdict.Inconclusive, Note: "the run ended before its first pair"})
			}
			unsampled++
		}
	}
	s.experiment.LeftOut = s.plan.LeftOut
	o.Report = s.experiment.Report()
	slices.Sort(s.notFinite)
	o.Notes = slices.Concat(o.Notes, verdict.NotFiniteNotes(slices.Compact(s.notFinite)), s.plan.Notes)
	if o.Verdict == verdict.Inconclusive {
		o.NeedsSeconds = s.forecast(o.Rows, unsampled)
	}
	return o
}

// forecast is the budget that the rows' own forecasts add up to, or zero if
// more pairs would not help.
func (s *sampler) forecast(rows []verdict.Row, unsampled int) float64 {
	needs := map[verdict.ID]int{}
	for _, row := range rows {
		needs[row.ID] = max(needs[row.ID], row.Needs)
	}
	var more float64
	for _, j := range s.jobs {
		pairs := j.pairs
		for _, t := range j.trials {
			pairs = max(pairs, needs[t.ID])
		}
		if j.pairs > 0 {
			more += j.spent.Seconds() * float64(pairs-j.pairs) / float64(j.pairs)
		}
	}
	if more == 0 {
		return 0
	}
	return (s.spent.Seconds() + more) * float64(len(s.jobs)) / float64(len(s.jobs)-unsampled)
}
