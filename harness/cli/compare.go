package cli

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/shufflebench/shufflebench/harness/internal/gate/display"
	"github.com/shufflebench/shufflebench/harness/internal/gate/source"
	"github.com/shufflebench/shufflebench/harness/internal/gate/verdict"
)

func (a *app) compareCommand() *cobra.Command {
	var opts verdict.Options
	cmd := &cobra.Command{
		Use:   "compare OLD NEW",
		Short: "Judge two result files",
		Long: `Compare prints benchstat's medians, intervals and p-values for two files of Go benchmark
results, and then a verdict. On the two files that a gate saved, it repeats the gate's verdict.

Exit status: 0 pass, 1 regression, 2 bad input, 3 inconclusive.`,
		Example: `  bench compare old.txt new.txt
  bench compare --threshold 10% --accept 'Encode=25%' old.txt new.txt`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 2 {
				return fmt.Errorf("compare takes two result files, OLD and NEW, and got %d", len(args))
			}
			return nil
		},
	}
	format := formatFlag(cmd)
	thresholdFlag(cmd, &opts.Rule)
	acceptFlag(cmd, &opts.Rule)
	cmd.Flags().BoolVar(&opts.IgnoreMachine, "ignore-machine", false, "compare files from different machines")
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		if !cmd.Flags().Changed("threshold") {
			opts.Rule.Threshold = 0 // a gate's files bring their own
		}
		report, err := source.CompareFiles(paths[0], paths[1], opts)
		if err != nil {
			return err
		}
		return cmp.Or(printResult(cmd, *format, report, display.Report), verdictStatus(report.Verdict))
	}
	return cmd
}
