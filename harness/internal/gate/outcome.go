package gate

import (
	"encoding/json"
	"io"
	"math"
	"path/filepath"
	"slices"
	"time"

	"github.com/shufflebench/shufflebench/harness/internal/gate/verdict"
	"github.com/shufflebench/shufflebench/harness/internal/output"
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

	scheduler *scheduler
}

func (s *scheduler) outcome() *Outcome {
	o := &Outcome{Seconds: s.spent.Seconds(), scheduler: s}
	var unsampled int
	for _, c := range s.cases {
		o.Stopped = o.Stopped || c.open && s.regressed && !s.KeepGoing
		if c.open && c.pairs == 0 {
			for _, id := range c.IDs {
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

// forecast is the budget, in seconds, that would give each row the pairs that it needs. It is zero if
// more pairs would not help.
func (s *scheduler) forecast(rows []verdict.Row, unsampled int) float64 {
	needs := map[verdict.ID]int{}
	for _, row := range rows {
		needs[row.ID] = max(needs[row.ID], row.Needs)
	}
	var more float64
	for _, c := range s.cases {
		pairs := c.pairs
		for _, comparison := range c.comparisons {
			pairs = max(pairs, needs[comparison.ID])
		}
		if c.pairs > 0 {
			more += c.spent.Seconds() * float64(pairs-c.pairs) / float64(c.pairs)
		}
	}
	if more == 0 {
		return 0
	}
	return (s.spent.Seconds() + more) * float64(len(s.cases)) / float64(len(s.cases)-unsampled)
}

// NeedsBudget is NeedsSeconds rounded up, as one would give it to --budget.
func (o *Outcome) NeedsBudget() time.Duration {
	step := 10 * time.Second
	if o.NeedsSeconds > 120 {
		step = time.Minute
	}
	return step * time.Duration(math.Ceil(o.NeedsSeconds/step.Seconds()))
}

// Save writes base.txt, head.txt and verdict.json to dir, which must exist.
func (o *Outcome) Save(dir string) error {
	for _, side := range []verdict.Side{verdict.Base, verdict.Head} {
		write := func(w io.Writer) error { return o.scheduler.experiment.Write(w, side) }
		if err := output.Write(filepath.Join(dir, side.String()+".txt"), write); err != nil {
			return err
		}
	}
	text, err := json.MarshalIndent(o, "", "  ")
	if err != nil {
		return err
	}
	return output.WriteBytes(filepath.Join(dir, "verdict.json"), append(text, '\n'))
}
