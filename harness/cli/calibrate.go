package cli

import (
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/shufflebench/shufflebench/harness/internal/gate"
	"github.com/shufflebench/shufflebench/harness/internal/gate/verdict"
	"github.com/shufflebench/shufflebench/harness/internal/render"
)

func (a *app) calibrateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "calibrate",
		Short: "Measure this machine's noise, and what the gate can see through it",
		Long: `Calibrate holds two builds of the working tree against each other. It then replays the gate on
those pairs, with and without a slowdown, and reports how often it raises a false alarm, how long
it takes, and the smallest slowdown that it catches within its budget.`,
		Example: `  bench calibrate
  bench calibrate --go-test ./... --gate-budget 10m`,
		Args: noArguments,
	}
	f := a.newGateFlags(cmd, "gate-budget", "forecast for a gate that has this --budget")
	format := formatFlag(cmd)
	duration := cmd.Flags().Duration("budget", time.Minute, "measuring time, builds aside; each benchmark gets at least 10 pairs")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if f.commands.Base == "" || f.commands.Head == "" { // one command is enough here
			f.commands.Base += f.commands.Head
			f.commands.Head = f.commands.Base
		}
		source, err := f.source()
		switch {
		case err != nil:
			return err
		case f.commands.Base != f.commands.Head:
			return errors.New("calibrate holds a command against itself; give only --head-cmd")
		case *duration <= 0:
			return errors.New("--budget must be a duration above zero, such as 1m")
		}
		return withTrees(inPlace, func(trees gate.Trees) error {
			calibration, err := gate.Calibrate(cmd.Context(), source, trees, f.opts, *duration)
			if err != nil {
				return err
			}
			return printCalibration(cmd.OutOrStdout(), *format, calibration)
		})
	}
	return cmd
}

func printCalibration(w io.Writer, format render.Format, c *gate.Calibration) error {
	if format == render.JSON {
		return render.WriteJSON(w, c)
	}
	p := render.NewPrinter(w, format)
	share := func(fraction float64) string { return fmt.Sprintf("%.1f%%", 100*fraction) }
	columns := func(first string, numbers ...string) []render.Column {
		all := []render.Column{{Title: first}}
		for _, title := range numbers {
			all = append(all, render.Column{Title: title, Right: true})
		}
		return all
	}
	noise := render.Table{Columns: columns("benchmark", "median", "noise of a pair", "pairs")}
	for _, n := range c.Cases {
		noise.Rows = append(noise.Rows, render.Cells(n.Name, render.Duration(n.Median), share(n.Noise), strconv.Itoa(n.Pairs)))
	}
	p.Table(noise)

	budget := secondsText(c.BudgetSeconds)
	replays := render.Table{Columns: columns("the gate, replayed with --budget "+budget, "runs", "pass", "regression", "inconclusive", "time")}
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
	return p.Err()
}
