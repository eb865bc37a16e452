package cli

import (
	"cmp"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/shufflebench/shufflebench/harness/internal/gate"
	"github.com/shufflebench/shufflebench/harness/internal/gate/acceptance"
	"github.com/shufflebench/shufflebench/harness/internal/gate/display"
	"github.com/shufflebench/shufflebench/harness/internal/gate/verdict"
	"github.com/shufflebench/shufflebench/harness/internal/output"
)

func (a *app) gateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "gate",
		Short: "Build and measure two versions in turns, then judge them",
		Long: `Gate compares the working tree with a commit. It samples both in pairs, in random order, each in
a fresh process, until every benchmark is decided, a regression is certain, or the budget is spent.
The working tree and the index are only read.

Exit status: 0 pass, 1 regression or wrong output, 2 could not measure, 3 inconclusive.`,
		Example: `  bench gate --base main
  bench gate --base main --go-test ./... --bench Encode
  bench gate --base-cmd ./old.sh --head-cmd ./new.sh`,
		Args: noArguments,
	}
	f := a.newGateFlags(cmd, "budget", "measuring time, builds aside, before settling for inconclusive")
	format := formatFlag(cmd)
	f.addProfileTime()
	acceptFlag(cmd, &f.opts.Rule)
	base := cmd.Flags().String("base", "HEAD", "the commit `REF` to compare the working tree with; if given, --base-cmd runs in its checkout")
	mergeBase := cmd.Flags().Bool("merge-base", true, "if --base has commits that HEAD lacks, take the commit at which the two parted")
	acceptFrom := cmd.Flags().String("accept-from", "", "take the bench-accept lines that a reader of this Markdown `FILE` sees, such as a pull request's description")
	out := cmd.Flags().String("out", "", "save base.txt, head.txt and verdict.json in `DIR`")
	cmd.Flags().BoolVar(&f.opts.KeepGoing, "keep-going", false, "decide every benchmark, even after a regression")

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		source, err := f.source()
		if err != nil {
			return err
		}
		if *base == "" {
			return fmt.Errorf("--base is empty; name a commit, such as %q", "main")
		}
		if err := output.Check(nil, output.Target{Flag: "--out", Path: *out, IsFolder: true}); err != nil {
			return err
		}
		if *acceptFrom != "" {
			accepted, err := acceptance.Read(*acceptFrom)
			if err != nil {
				return fmt.Errorf("--accept-from: %w", err)
			}
			f.opts.Rule.Accept = append(f.opts.Rule.Accept, accepted...)
		}
		versions := gate.InPlace
		copied := !f.usesCommands() || cmd.Flags().Changed("base")
		if copied {
			repo, err := f.openRepo(cmd.Context())
			if err != nil {
				return err
			}
			if versions, err = gate.WorkingTreeAgainst(cmd.Context(), repo, *base, *mergeBase); err != nil {
				return err
			}
		}
		if *out != "" {
			if err := os.MkdirAll(*out, 0o777); err != nil {
				return fmt.Errorf("--out: %w", err)
			}
		}
		return gate.WithTrees(versions, func(trees gate.Trees) error {
			outcome, err := gate.Run(cmd.Context(), source, trees, f.opts)
			if err == nil {
				start := []string{"bench", "gate"}
				if copied {
					start = append(start, "--base", trees[verdict.Base].Name)
				}
				f.setCommands(outcome.Why, start...)
				err = printResult(cmd, *format, outcome, display.Outcome)
			}
			if outcome != nil && *out != "" {
				err = cmp.Or(err, outcome.Save(*out))
			}
			if err != nil {
				return err
			}
			return verdictStatus(outcome.Verdict)
		})
	}
	return cmd
}

func noArguments(cmd *cobra.Command, args []string) error {
	if len(args) > 0 {
		return fmt.Errorf("%s takes flags only, not %q; quote a list of packages, and see %s --help", cmd.Name(), args[0], cmd.CommandPath())
	}
	return nil
}
