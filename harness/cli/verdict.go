package cli

import (
	"github.com/spf13/cobra"

	"github.com/shufflebench/shufflebench/harness/internal/gate/verdict"
	"github.com/shufflebench/shufflebench/harness/internal/render"
)

// verdictCommands are those that compare two versions.
func (a *app) verdictCommands() []*cobra.Command {
	return []*cobra.Command{a.compareCommand(), a.gateCommand(), a.calibrateCommand(), a.bisectCommand()}
}

// printResult writes a command's result as JSON, or else lays it out.
func printResult[T any](cmd *cobra.Command, format render.Format, result T, layOut func(*render.Printer, T)) error {
	if format == render.JSON {
		return render.WriteJSON(cmd.OutOrStdout(), result)
	}
	p := render.NewPrinter(cmd.OutOrStdout(), format)
	layOut(p, result)
	return p.Err()
}

// verdictStatus gives the exit code of a command that has printed its verdict.
func verdictStatus(v verdict.Verdict) error {
	switch v.Overall() {
	case verdict.Regression:
		return exitStatus(exitFailed)
	case verdict.Inconclusive:
		return exitStatus(exitInconclusive)
	default:
		return nil
	}
}

// thresholdFlag adds --threshold to a command, and sets its default.
func thresholdFlag(cmd *cobra.Command, rule *verdict.Rule) {
	rule.Threshold = verdict.DefaultThreshold
	cmd.Flags().Var((*thresholdValue)(&rule.Threshold), "threshold", "the slowdown that must not slip through")
}

type thresholdValue float64

func (t *thresholdValue) String() string { return verdict.Percent(float64(*t)) }
func (t *thresholdValue) Type() string   { return "PERCENT" }

func (t *thresholdValue) Set(text string) error {
	fraction, err := verdict.ParsePercent(text)
	*t = thresholdValue(fraction)
	return err
}

func acceptFlag(cmd *cobra.Command, rule *verdict.Rule) {
	cmd.Flags().Func("accept", "let the benchmarks that match be slower, up to a bound: `REGEXP=15%` or REGEXP=any (repeatable)", func(text string) error {
		acceptance, err := verdict.ParseAcceptance(text)
		rule.Accept = append(rule.Accept, acceptance)
		return err
	})
}
