package display

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/shufflebench/shufflebench/harness/internal/gate"
	"github.com/shufflebench/shufflebench/harness/internal/gate/verdict"
	"github.com/shufflebench/shufflebench/harness/internal/render"
)

// Outcome lays out what bench gate found: the report, with why each regression is slower.
func Outcome(p *render.Printer, o *gate.Outcome) {
	printRows(p, o.Report)
	printWhy(p, o.Why)
	printVerdict(p, o.Report)
	text := fmt.Sprintf("Measured for %v.", secondsText(o.Seconds))
	if o.Stopped {
		text += " A regression fixes the verdict, so the rest were left undecided; --keep-going decides them too."
	}
	if o.NeedsSeconds > 0 {
		text += fmt.Sprintf(" To decide, this needs about --budget %v.", o.NeedsBudget())
	}
	p.Paragraph(render.Plain, text)
}

func secondsText(seconds float64) string {
	d := time.Duration(seconds * float64(time.Second))
	if d < 10*time.Second {
		return d.Round(10 * time.Millisecond).String()
	}
	return d.Round(time.Second).String()
}

func printWhy(p *render.Printer, explanations []gate.Explanation) {
	for _, why := range explanations[:min(len(explanations), mostFindings)] {
		p.Heading("Why " + why.Name + " regressed")
		var items []string
		for _, row := range why.Moved {
			items = append(items, movement(row))
		}
		for _, gain := range why.Functions {
			items = append(items, fmt.Sprintf("CPU in %s: %.1f%% → %.1f%% of the base's total", gain.Function, 100*gain.Base, 100*gain.Head))
		}
		if why.Note != "" {
			items = append(items, why.Note)
		}
		p.List(items...)
		p.Code(why.Command)
	}
}

// Bisection lays out each step of a search, and the commit that it found.
func Bisection(p *render.Printer, b *gate.Bisection) {
	steps := render.Table{Columns: render.Columns("commit", "subject", ">change", "verdict")}
	var skipped []string
	for _, step := range b.Steps {
		cells := render.Cells(step.Short(), step.Subject, changeText(step.Change))
		steps.Rows = append(steps.Rows, append(cells, render.Cell{Text: string(step.Verdict), Tone: verdictTone(step.Verdict)}))
		if step.Verdict == verdict.Skipped {
			skipped = append(skipped, fmt.Sprintf("skipped %s: %s", step.Short(), step.Note))
		}
	}
	p.Table(steps)
	p.List(skipped...)
	printWhy(p, b.Why)

	var culprits []string
	for _, c := range b.Culprits {
		culprits = append(culprits, c.Short()+" "+c.Subject)
	}
	switch len(culprits) {
	case 0:
		p.Heading(fmt.Sprintf("Verdict: %s; the two ends could not be told apart", verdict.Inconclusive))
		return
	case 1:
		p.Heading(fmt.Sprintf("%s regressed in %s with this commit:", b.Name, b.Unit))
	default:
		p.Heading(fmt.Sprintf("%s regressed in %s with one of these commits, all but the last of them skipped:", b.Name, b.Unit))
	}
	p.List(culprits...)
	if !b.Confirmed {
		p.Paragraph(render.Warn, fmt.Sprintf("Compared directly with %s, it was not shown to be slower. The slowdown may have crept in over several commits, "+
			"or a step may have gone wrong by chance; a lower --threshold finds where it starts.", b.LastGood.Short()))
	}
}

// Calibration lays out each benchmark's noise, and what the gate can detect in spite of it.
func Calibration(p *render.Printer, c *gate.Calibration) {
	share := func(fraction float64) string { return fmt.Sprintf("%.1f%%", 100*fraction) }
	noise := render.Table{Columns: render.Columns("benchmark", ">median", ">noise of a pair", ">pairs")}
	for _, n := range c.Cases {
		noise.Rows = append(noise.Rows, render.Cells(n.Name, render.Duration(n.Median), share(n.Noise), strconv.Itoa(n.Pairs)))
	}
	p.Table(noise)

	budget := secondsText(c.BudgetSeconds)
	replays := render.Table{Columns: render.Columns("the gate, replayed with --budget "+budget, ">runs", ">pass", ">regression", ">inconclusive", ">time")}
	for i, r := range []gate.Rates{c.Unchanged, c.Slower} {
		label := [...]string{"no change", "one benchmark " + verdict.Percent(c.Threshold) + " slower"}[i]
		replays.Rows = append(replays.Rows, render.Cells(label, strconv.Itoa(r.Runs), share(r.Pass), share(r.Regression), share(r.Inconclusive), secondsText(r.Seconds)))
	}
	p.Table(replays)

	live := "The measured pairs themselves raised no alarm."
	if len(c.LiveAlarms) > 0 {
		live = "The measured pairs themselves raised a false alarm: " + strings.Join(c.LiveAlarms, ", ") + ". If that repeats, raise --layouts or leave these out."
	}
	smallest := fmt.Sprintf("none up to 50%% within %s; raise the budget, or measure fewer benchmarks.", budget)
	if c.Smallest.Finite() {
		smallest = fmt.Sprintf("%s, caught in 95%% of replays or more with --threshold %[1]s.", verdict.Percent(float64(c.Smallest)))
	}
	p.List(fmt.Sprintf("False alarms: %s of replays. %s", share(c.Unchanged.Regression), live), "Smallest slowdown seen: "+smallest)
}
