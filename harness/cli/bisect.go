package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/shufflebench/shufflebench/harness/internal/gate"
	"github.com/shufflebench/shufflebench/harness/internal/gate/checkout"
	"github.com/shufflebench/shufflebench/harness/internal/gate/verdict"
	"github.com/shufflebench/shufflebench/harness/internal/render"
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
	format, profileTime := formatFlag(cmd), profileTimeFlag(cmd)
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
		repo, commits, err := f.history(cmd.Context(), *good, *bad)
		if err != nil {
			return err
		}
		b, err := gate.Bisect(cmd.Context(), repo, commits, source, f.opts, *profileTime)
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
		return cmp.Or(printBisection(cmd.OutOrStdout(), *format, b), status)
	}
	return cmd
}

func (f *gateFlags) history(ctx context.Context, goodRef, badRef string) (*checkout.Repo, []checkout.Commit, error) {
	repo, err := f.openRepo(ctx)
	if err != nil {
		return nil, nil, err
	}
	good, err := repo.Resolve(ctx, goodRef)
	if err != nil {
		return nil, nil, fmt.Errorf("--good: %w", err)
	}
	bad, err := repo.Resolve(ctx, badRef)
	if err != nil {
		return nil, nil, fmt.Errorf("--bad: %w", err)
	}
	commits, err := repo.Between(ctx, good, bad)
	return repo, commits, err
}

func printBisection(w io.Writer, format render.Format, b *gate.Bisection) error {
	if format == render.JSON {
		return render.WriteJSON(w, b)
	}
	p := render.NewPrinter(w, format)
	steps := render.Table{Columns: []render.Column{{Title: "commit"}, {Title: "subject"}, {Title: "change", Right: true}, {Title: "verdict"}}}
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
		return p.Err()
	case 1:
		p.Heading(fmt.Sprintf("%s regressed in %s with this commit:", b.Name, b.Unit))
	default:
		p.Heading(fmt.Sprintf("%s regressed in %s with one of these commits, all but the last of them skipped:", b.Name, b.Unit))
	}
	p.List(culprits...)
	if !b.Confirmed {
		p.Paragraph(render.Warn, fmt.Sprintf("Held directly against %s, it was not shown to be slower. The slowdown may have crept in over several commits, "+
			"or a step may have gone wrong by chance; a lower --threshold finds where it starts.", b.LastGood.Short()))
	}
	return p.Err()
}
