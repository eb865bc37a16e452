package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/shufflebench/shufflebench/harness/internal/render"
	"github.com/shufflebench/shufflebench/harness/internal/report/ranking"
	"github.com/shufflebench/shufflebench/harness/internal/slicex"
	"github.com/shufflebench/shufflebench/harness/summary"
)

// A tally counts speed-ups by what they show. One whose side did not finish is not counted.
type tally struct{ won, tied, lost, tooFewSamples int }

func tallyOf(speedups []summary.Speedup) (t tally) {
	for _, s := range speedups {
		switch {
		case s.TooFewSamples:
			t.tooFewSamples++
		case s.Tie:
			t.tied++
		case s.Ratio > 1:
			t.won++
		case s.Ratio > 0:
			t.lost++
		}
	}
	return t
}

func tallyInMean(speedups []summary.Speedup) tally {
	return tallyOf(slicex.Where(speedups, func(s summary.Speedup) bool { return !s.Excluded }))
}

func (t tally) allTied() bool { return t.won+t.lost+t.tooFewSamples == 0 }

func (t tally) String() string {
	text := fmt.Sprintf("%d–%d–%d", t.won, t.tied, t.lost)
	switch {
	case t.tooFewSamples == 0:
		return text
	case t.won+t.tied+t.lost == 0:
		return "cannot tell"
	}
	return fmt.Sprintf("%s, cannot tell %d", text, t.tooFewSamples)
}

func speedupText(s summary.Speedup) string { return ranking.RatioText(s.Ratio, s.Tie, s.TooFewSamples) }

// speedupName is the workload, with its settings if the comparison has that workload more than once.
func speedupName(c summary.Comparison, s summary.Speedup) string {
	if len(slicex.Where(c.Speedups, func(other summary.Speedup) bool { return other.Workload == s.Workload })) == 1 {
		return s.Workload
	}
	return joined(" ", s.Workload, labelText(s.Labels))
}

// speedupTable has a row for each comparison. It shows the worst workload beside the best, so
// that a loss is as plain as a win.
func speedupTable(all []summary.Comparison) render.Table {
	t := render.Table{Columns: render.Columns(all[0].Impl+" against", ">speed-up", ">won–tied–lost", "at worst", "at best")}
	for _, c := range all {
		cells := render.Cells(peerName(c), "none", tallyOf(c.Speedups).String(), "", "")
		if c.Impl != all[0].Impl {
			cells[0].Text += ", for " + c.Impl
		}
		if c.Mean > 0 && tallyInMean(c.Speedups).allTied() {
			cells[1].Text = "tie " + render.Ratio(c.Mean)
		} else if c.Mean > 0 {
			cells[1] = render.Cell{Text: render.Ratio(c.Mean), Tone: render.Strong}
		}
		timed := slicex.Where(c.Speedups, func(s summary.Speedup) bool { return s.Ratio > 0 })
		slices.SortStableFunc(timed, func(a, b summary.Speedup) int { return cmp.Compare(a.Ratio, b.Ratio) })
		if len(timed) > 0 {
			for i, s := range []summary.Speedup{timed[0], timed[len(timed)-1]} {
				// The tally beside it already says if the samples are too few.
				cells[3+i].Text = ranking.RatioText(s.Ratio, s.Tie, false) + " on " + speedupName(c, s)
			}
		}
		t.Rows = append(t.Rows, cells)
	}
	return t
}

func speedupNote(all []summary.Comparison) string {
	var excluded []string
	var unfinished, extra string
	for _, c := range all {
		for _, s := range c.Speedups {
			if s.Excluded && !slices.Contains(excluded, s.Workload) {
				excluded = append(excluded, s.Workload)
			}
			if s.Ratio == 0 {
				who := c.Impl
				if s.Ours > 0 {
					who = peerName(c)
				}
				unfinished = joined(" ", unfinished, fmt.Sprintf("%s did not finish %s.", who, speedupName(c, s)))
			}
			if s.TheirMemory > 0 {
				extra = "A peer that refused the budget was given more memory."
			}
		}
	}
	note := "A speed-up is the other side's time over " + all[0].Impl + "'s, as a geometric mean over workloads"
	if len(excluded) > 0 {
		note += " other than " + listed(excluded)
	}
	if unfinished != "" {
		note += "; there is none where a side did not finish"
	}
	return joined(" ", note+".", unfinished, extra)
}

// comparisonTable has a row for each speed-up, and the mean above those that it excludes.
// Against a hardware floor, the ratio is inverted: our time over the floor's.
func comparisonTable(c summary.Comparison) render.Table {
	title, ratio := "our lead", render.Ratio
	if isWithFloor(c) {
		title, ratio = "over the limit", func(r float64) string { return render.Ratio(1 / r) }
	}
	t := render.Table{Columns: render.Columns("workload", ">"+c.Impl, ">"+c.Against, ">"+title)}
	if slices.ContainsFunc(c.Speedups, func(s summary.Speedup) bool { return remarks(s) != "" }) {
		t.Columns = append(t.Columns, render.Column{Title: "note"})
	}
	var excluded [][]render.Cell
	for _, s := range c.Speedups {
		row := render.Cells(joined(" ", s.Workload, labelText(s.Labels)), orNone(s.Ours, render.Duration), orNone(s.Theirs, render.Duration), orNone(s.Ratio, ratio), remarks(s))
		if s.Ratio < 1 && !s.Tie && !s.TooFewSamples && !isWithFloor(c) {
			row[3].Tone = render.Bad
		}
		if s.Excluded {
			excluded = append(excluded, row)
		} else {
			t.Rows = append(t.Rows, row)
		}
	}
	if len(t.Rows) > 1 {
		t.Rows = append(t.Rows, []render.Cell{{Text: "geometric mean", Tone: render.Strong}, {}, {}, {Text: orNone(c.Mean, ratio), Tone: render.Strong}})
	}
	t.Rows = append(t.Rows, excluded...)
	return t
}

func orNone(value float64, format func(float64) string) string {
	if value == 0 {
		return "none"
	}
	return format(value)
}

func remarks(s summary.Speedup) string {
	var all []string
	if s.Tie {
		all = append(all, "tie")
	} else if s.TooFewSamples {
		all = append(all, "too few samples to tell")
	}
	if s.Excluded {
		all = append(all, "not in the mean")
	}
	if s.TheirMemory > 0 {
		all = append(all, fmt.Sprintf("it needed %s, not %s", render.Bytes(float64(s.TheirMemory)), render.Bytes(float64(s.Budget))))
	}
	return strings.Join(all, "; ")
}
