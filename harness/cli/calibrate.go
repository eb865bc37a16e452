package cli

import (
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/shufflebench/shufflebench/harness/internal/gate"
	"github.com/shufflebench/shufflebench/harness/internal/gate/display"
)

func (a *app) calibrateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "calibrate",
		Short: "Measure this machine's noise, and what the gate can see through it",
		Long: `Calibrate compares two builds of the working tree with each other. It then replays the gate on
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
			return errors.New("calibrate measures a command against itself; give only --head-cmd")
		case *duration <= 0:
			return errors.New("--budget must be a duration above zero, such as 1m")
		}
		return gate.WithTrees(gate.InPlace, func(trees gate.Trees) error {
			calibration, err := gate.Calibrate(cmd.Context(), source, trees, f.opts, *duration)
			if err != nil {
				return err
			}
			return printResult(cmd, *format, calibration, display.Calibration)
		})
	}
	return cmd
}
