package gate

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/shufflebench/shufflebench/harness/internal/benchfile"
	"github.com/shufflebench/shufflebench/harness/internal/gate/verdict"
)

// An Explanation says why one benchmark regressed.
type Explanation struct {
	Name string `json:"name"`
	// Moved are the units that changed: those that regressed, then times by
	// the seconds that they gained, then the rest.
	Moved     []verdict.Row `json:"moved"`
	Functions []Gain        `json:"functions,omitempty"`
	Note      string        `json:"note,omitempty"`
	// Selection measures this benchmark alone. The caller makes Command from it.
	Selection Selection `json:"-"`
	Command   string    `json:"command"`
}

// explain fills in o.Why. The benchmarks whose wall time regressed share Options.ProfileTime.
func (o *Outcome) explain(ctx context.Context) error {
	s := o.scheduler
	var regressed, timed []verdict.ID
	for _, row := range o.Rows {
		if row.Verdict != verdict.Regression {
			continue
		}
		if !slices.Contains(regressed, row.ID) {
			regressed = append(regressed, row.ID)
			o.Why = append(o.Why, Explanation{Name: row.Name, Moved: o.moved(row.ID), Note: row.Note, Selection: s.plan.Narrow(row.ID)})
		}
		if row.Unit == benchfile.Time && row.N > 0 && !row.Exact {
			timed = append(timed, row.ID)
		}
	}
	for i, id := range regressed {
		at := slices.IndexFunc(s.plan.Cases, func(c Case) bool { return slices.Contains(c.IDs, id) && c.Programs != nil })
		if at < 0 || !slices.Contains(timed, id) || s.ProfileTime <= 0 {
			continue
		}
		why := &o.Why[i]
		s.log("profiling %s", why.Name)
		gains, err := s.profile(ctx, s.plan.Cases[at], s.ProfileTime/time.Duration(max(2, len(timed))))
		switch why.Functions = gains; {
		case ctx.Err() != nil:
			return ctx.Err()
		case err != nil:
			why.Note = "no profile: " + err.Error() // the verdict stands without one
		case len(gains) == 0:
			why.Note = "no function's CPU time stands out: the slowdown is spread thin or spent waiting, or needs a longer --profile-time"
		}
	}
	return nil
}

func (o *Outcome) moved(id verdict.ID) []verdict.Row {
	moved := []verdict.Row{}
	for _, row := range slices.Concat(o.Rows, o.Unjudged) {
		changed := row.Exact && row.Base != row.Head || (row.Low > 0 || row.High < 0) && math.Abs(float64(row.Change)) >= o.Threshold/2
		if row.ID == id && row.N > 0 && (changed || row.Verdict == verdict.Regression) && (row.Unit != "B/s" || row.Verdict != "") {
			moved = append(moved, row)
		}
	}
	weight := func(row verdict.Row) float64 {
		switch {
		case row.Verdict == verdict.Regression:
			return math.Inf(1)
		case benchfile.IsTime(row.Unit):
			return math.Abs(float64(row.Head - row.Base))
		}
		return -1
	}
	slices.SortStableFunc(moved, func(a, b verdict.Row) int { return cmp.Compare(weight(b), weight(a)) })
	return moved
}

// profile takes profiled pairs of c for about that long.
func (s *scheduler) profile(ctx context.Context, c Case, duration time.Duration) ([]Gain, error) {
	var paths [2]string
	for side, tree := range s.trees {
		paths[side] = filepath.Join(tree.Scratch, "cpu.pprof")
	}
	const fewestPairs = 3
	sums := [2]ticks{{}, {}}
	for pair, start := 0, time.Now(); pair < fewestPairs || time.Since(start) < duration; pair++ {
		if _, err := s.takePair(ctx, c, pair, paths); err != nil {
			return nil, err
		}
		for side, path := range paths {
			data, err := os.ReadFile(path)
			if err == nil {
				err = sums[side].add(data, filepath.Join(c.Programs[side].Module.GoRoot, "src")+"/")
			}
			if err != nil {
				return nil, fmt.Errorf("the %s's profile: %w", verdict.Side(side), err)
			}
		}
	}
	return largestGains(sums[verdict.Base], sums[verdict.Head]), nil
}
