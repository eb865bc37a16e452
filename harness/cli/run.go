package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/shufflebench/shufflebench/harness"
	"github.com/shufflebench/shufflebench/harness/internal/benchrun"
	"github.com/shufflebench/shufflebench/harness/internal/measure"
	"github.com/shufflebench/shufflebench/harness/internal/measure/suite"
	"github.com/shufflebench/shufflebench/harness/internal/output"
	"github.com/shufflebench/shufflebench/harness/internal/peer"
	"github.com/shufflebench/shufflebench/harness/internal/render"
	"github.com/shufflebench/shufflebench/harness/internal/report"
)

type runOptions struct {
	suite                   string
	settings                suite.Layer
	cluster                 clusterOptions
	out, emit, dir, profile string
	format                  *render.Format
}

func (a *app) runCommand() *cobra.Command {
	var o runOptions
	cmd := &cobra.Command{
		Use:   "run",
		Short: "Measure implementations on workloads, and check their output",
		Long: `Measure implementations on workloads, and check their output.

Flags narrow or override a suite. A list, such as --reducers 16,256,4096, sweeps a setting.
Defaults are in parentheses.`,
		Example: `  bench run
  bench run --impl hash,sort,tuned --workload sum-zipf --reducers 16,256,1024
  bench run --workload count --input routes.csv --key origin --out routes.txt
  bench run --suite claims`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return fmt.Errorf("run takes only flags, and %q follows none: give each file its own --input, and join a list with commas", args[0])
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, _ []string) error { return a.run(cmd.Context(), o) },
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&o.suite, "suite", suite.Builtin[0], "a built-in suite's `NAME`, or a TOML file")
	o.settings = suite.AddFlags(flags)
	o.cluster.addFlags(flags)
	o.format = formatFlag(cmd, render.Go)
	flags.StringVar(&o.out, "out", "", "also save the samples to `FILE`, in Go's benchmark format; - is standard output")
	flags.StringVar(&o.emit, "emit", "", "write one case's output to `FILE`, untimed, as JSON Lines; - is standard output")
	flags.StringVar(&o.dir, "dir", "", "keep scratch files in `DIR` ($TMPDIR, or else a temporary folder on a disk)")
	flags.StringVar(&o.profile, "profile", "", "write each case's CPU and heap profiles, Go trace and task timeline to `DIR`")
	return cmd
}

func (a *app) run(ctx context.Context, o runOptions) error {
	plan, err := suite.Plan(a.catalog, o.suite, o.settings)
	if err != nil {
		return err
	}
	options := benchrun.Options{Catalog: a.catalog, Stdout: a.stdout, Stderr: a.stderr, Dir: o.dir, Out: o.out, Emit: o.emit, Profile: o.profile}
	options.UseCluster = func(peers *peer.Manager, binary string, progress measure.Progress) (*harness.Cluster, error) {
		return o.cluster.record(), a.useCluster(ctx, o, plan, peers, binary, progress)
	}
	if err := options.CheckOutputs(plan, o.suite); err != nil {
		return err
	}
	run, err := options.Measure(ctx, plan)
	if run == nil {
		return err
	}
	w := a.stdout
	if output.IsStdout(o.out) || output.IsStdout(o.emit) {
		w = a.stderr
	}
	if err = errors.Join(err, report.Print(w, run, *o.format)); err != nil {
		return err
	}
	if *o.format == render.Go || *o.format == render.JSON { // the tables list the problems themselves
		for _, problem := range report.Problems(run.Results) {
			a.logf("%s", problem)
		}
	}
	switch {
	case run.Incomplete():
		return exitStatus(exitUsage)
	case run.Failed():
		return exitStatus(exitFailed)
	}
	return nil
}
