package cli

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/shufflebench/shufflebench/harness/internal/gate"
	"github.com/shufflebench/shufflebench/harness/internal/gate/acceptance"
	"github.com/shufflebench/shufflebench/harness/internal/gate/verdict"
	"github.com/shufflebench/shufflebench/harness/internal/output"
	"github.com/shufflebench/shufflebench/harness/internal/render"
)

func (a *app) gateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "gate",
		Short: "Build and measure two versions in turns, then judge them",
		Long: `Gate holds the working tree against a commit. It samples both in pairs, in random order, each in
a fresh process, until every benchmark is decided, a regression is certain, or the budget is spent.
The working tree and the index are only read.

Exit status: 0 pass, 1 regression or wrong output, 2 could not measure, 3 inconclusive.`,
		Example: `  bench gate --base main
  bench gate --base main --go-test ./... --bench Encode
  bench gate --base-cmd ./old.sh --head-cmd ./new.sh`,
		Args: noArguments,
	}
	f := a.newGateFlags(cmd, "budget", "measuring time, builds aside, before settling for inconclusive")
	format, profileTime := formatFlag(cmd), profileTimeFlag(cmd)
	acceptFlag(cmd, &f.opts.Rule)
	base := cmd.Flags().String("base", "HEAD", "the commit `REF` to hold the working tree against; if given, --base-cmd runs in its checkout")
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
		open := inPlace
		if f.usesCommands() && !cmd.Flags().Changed("base") {
			*base = ""
		} else if open, err = f.against(cmd.Context(), *base, *mergeBase); err != nil {
			return err
		}
		if *out != "" {
			if err := os.MkdirAll(*out, 0o777); err != nil {
				return fmt.Errorf("--out: %w", err)
			}
		}
		return withTrees(open, func(trees gate.Trees) error {
			outcome, err := gate.Run(cmd.Context(), source, trees, f.opts)
			if err == nil {
				err = outcome.Explain(cmd.Context(), *profileTime)
				start := []string{"bench", "gate"}
				if *base != "" {
					start = append(start, "--base", trees[verdict.Base].Name)
				}
				if !*mergeBase {
					start = append(start, "--merge-base=false")
				}
				f.setCommands(outcome.Why, start...)
			}
			if err == nil {
				err = printOutcome(cmd.OutOrStdout(), *format, outcome)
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

func printOutcome(w io.Writer, format render.Format, o *gate.Outcome) error {
	if format == render.JSON {
		return render.WriteJSON(w, o)
	}
	p := render.NewPrinter(w, format)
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
	return p.Err()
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
		for i := range why.Moved {
			items = append(items, movement(&why.Moved[i]))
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
