package cli

import (
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/shufflebench/shufflebench/harness"
	"github.com/shufflebench/shufflebench/harness/internal/measure"
	"github.com/shufflebench/shufflebench/harness/internal/measure/suite"
	"github.com/shufflebench/shufflebench/harness/internal/output"
	"github.com/shufflebench/shufflebench/harness/internal/render"
	"github.com/shufflebench/shufflebench/harness/internal/report"
)

type publishOptions struct {
	root           report.Published
	suites         []string
	settings       suite.Layer
	dir            string
	rebuild, check bool
}

// publishCommand is what scripts/results runs, at the root of a checkout.
func (a *app) publishCommand() *cobra.Command {
	o := publishOptions{root: "."}
	cmd := &cobra.Command{
		Use:    "_publish",
		Short:  "Measure, and rewrite results/ and the headline in README.md",
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE:   func(cmd *cobra.Command, _ []string) error { return a.publish(cmd.Context(), o) },
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.BoolVar(&o.rebuild, "rebuild", false, "measure nothing: only write what follows from the raw samples")
	flags.BoolVar(&o.check, "check", false, "write nothing: fail if --rebuild would change a file")
	flags.StringSliceVar(&o.suites, "suite", []string{"full", "claims", "peers"}, "measure these suites, and keep the samples of others")
	flags.StringVar(&o.dir, "dir", "", "keep scratch files in `DIR` ($TMPDIR, or else a temporary folder on a disk)")
	o.settings = suite.AddFlags(flags)
	return cmd
}

func (a *app) publish(ctx context.Context, o publishOptions) error {
	if o.check {
		return o.root.Check()
	}
	if _, _, err := o.root.AroundHeadline(); err != nil {
		return err
	}
	if o.rebuild {
		return a.rebuild(o.root)
	}
	plans := make([]*measure.Plan, len(o.suites))
	for i, name := range o.suites {
		var err error
		if plans[i], err = a.publishedPlan(name, o.settings); err != nil {
			return err
		}
	}
	j, err := openJournal(filepath.Join(string(o.root), ".tools", "results-so-far"), o.dir)
	if err != nil {
		return err
	}
	runs := make([]*harness.Run, len(plans))
	for i, plan := range plans {
		if runs[i], err = a.measureInParts(ctx, plan, j, o.dir); err != nil {
			if ctx.Err() != nil {
				a.logf("what was finished is kept: run this again to go on, with --resume first if the tree has changed")
			}
			return err
		}
	}
	if err := saveRuns(o.root, runs); err != nil {
		return err
	}
	if err := a.rebuild(o.root); err != nil {
		return err
	}
	if err := os.RemoveAll(j.dir); err != nil {
		return err
	}
	for _, run := range runs {
		if run.Failed() || run.Incomplete() {
			a.logf("cases of %s failed or timed out, and the report names them", run.Suite)
			err = exitStatus(exitFailed)
		}
	}
	return err
}

// publishedPlan gives --input only to a suite that left out a workload for want of it.
func (a *app) publishedPlan(name string, settings suite.Layer) (*measure.Plan, error) {
	generated := maps.Clone(settings)
	delete(generated, "input")
	plan, err := suite.Plan(a.catalog, name, generated)
	if err == nil && strings.Contains(strings.Join(plan.Notes, " "), "--input") {
		return suite.Plan(a.catalog, name, settings)
	}
	return plan, err
}

func saveRuns(root report.Published, runs []*harness.Run) error {
	if err := os.MkdirAll(root.Raw(), 0o777); err != nil {
		return err
	}
	for _, run := range runs {
		for _, r := range run.Results {
			r.Case.Input.Inputs = baseNames(r.Case.Input.Inputs)
		}
		name := strings.TrimSuffix(filepath.Base(run.Suite), ".toml") + ".txt"
		if err := output.Write(filepath.Join(root.Raw(), name), run.Write); err != nil {
			return err
		}
	}
	return output.Write(filepath.Join(root.Raw(), "machine.json"), func(w io.Writer) error { return render.WriteJSON(w, runs[0].Machine) })
}

// baseNames keeps the measuring machine's folders out of what is published. The
// input's digest says what was read.
func baseNames(paths []string) (names []string) {
	for _, path := range paths {
		names = append(names, filepath.Base(path))
	}
	return names
}

func (a *app) rebuild(root report.Published) error {
	files, readme, err := root.Derive()
	if err != nil {
		return err
	}
	if err := files.Write(root.Dir()); err != nil {
		return err
	}
	if err := output.Write(root.Readme(), func(w io.Writer) error { _, err := io.WriteString(w, readme); return err }); err != nil {
		return err
	}
	_, err = fmt.Fprintf(a.stdout, "wrote %s and the headline in %s\n", root.Dir(), root.Readme())
	return err
}
