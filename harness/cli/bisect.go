package cli

import (
	"cmp"
	"errors"

	"github.com/spf13/cobra"

	"github.com/shufflebench/shufflebench/harness/internal/gate"
	"github.com/shufflebench/shufflebench/harness/internal/gate/display"
)

func (a *app) bisectCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "bisect --good REF",
		Short: "Find the commit that brought a slowdown",
		Long: `Bisect runs the gate on two commits, takes the benchmark that regressed most, and searches the
first-parent history between them for it. It skips commits that do not build or cannot be judged.
Of the working tree, only the ignored files count.

Exit status: 0 found, 2 could not measure or nothing is slower, 3 not narrowed down to one commit.`,
		Example: `  bench bisect --good v1.2.0
  bench bisect --good HEAD~16 --go-test ./codec --bench Encode`,
		Args: noArguments,
	}
	f := a.newGateFlags(cmd, "budget", "measuring time for each commit, builds aside")
	format := formatFlag(cmd)
	f.addProfileTime()
	good := cmd.Flags().String("good", "", "a commit `REF` from before the slowdown")
	bad := cmd.Flags().String("bad", "HEAD", "a later commit `REF` that has the slowdown")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		source, err := f.source()
		if err != nil {
			return err
		}
		if *good == "" {
			return errors.New("name a commit from before the slowdown with --good")
		}
		repo, err := f.openRepo(cmd.Context())
		if err != nil {
			return err
		}
		b, err := gate.Bisect(cmd.Context(), repo, *good, *bad, source, f.opts)
		if err != nil {
			return err
		}
		if b.LastGood != nil {
			f.setCommands(b.Why, "bench", "bisect", "--good", b.LastGood.Short(), "--bad", b.Culprits[len(b.Culprits)-1].Short())
		}
		var status error
		if len(b.Culprits) != 1 || !b.Confirmed {
			status = exitStatus(exitInconclusive)
		}
		return cmp.Or(printResult(cmd, *format, b, display.Bisection), status)
	}
	return cmd
}
