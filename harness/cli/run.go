package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/shufflebench/shufflebench/harness/internal/benchrun"
	"github.com/shufflebench/shufflebench/harness/internal/measure"
	"github.com/shufflebench/shufflebench/harness/internal/measure/suite"
	"github.com/shufflebench/shufflebench/harness/internal/output"
	"github.com/shufflebench/shufflebench/harness/internal/render"
	"github.com/shufflebench/shufflebench/harness/internal/report"
)

func (a *app) runCommand() *cobra.Command {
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
	}
	o := benchrun.Options{Catalog: a.catalog, Stdout: a.stdout, Stderr: a.stderr}
	flags := cmd.Flags()
	flags.SortFlags = false
	suiteName := flags.String("suite", suite.Builtin[0], "a built-in suite's `NAME`, or a TOML file")
	settings := suite.AddFlags(flags)
	flags.StringVar(&o.Cluster.Master, "spark", "", "run the executors on the cluster of this `MASTER`, such as spark://host:7077")
	flags.StringArrayVar(&o.SparkConf, "spark-conf", nil, "with --spark, a setting of the Spark application as `KEY=VALUE`; may be repeated")
	flags.BoolVar(&o.Cluster.PlainText, "plain-text", false, "with --spark, send blocks between executors unencrypted")
	format := formatFlag(cmd, render.Go)
	flags.StringVar(&o.Out, "out", "", "also save the samples to `FILE`, in Go's benchmark format; - is standard output")
	flags.StringVar(&o.Emit, "emit", "", "write one case's output to `FILE`, untimed, as JSON Lines; - is standard output")
	flags.StringVar(&o.Dir, "dir", "", "keep scratch files in `DIR` ($TMPDIR, or else a temporary folder on a disk)")
	flags.StringVar(&o.Profile, "profile", "", "write each case's CPU and heap profiles, Go trace and task timeline to `DIR`")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		plan, err := suite.Plan(a.catalog, *suiteName, settings)
		if err != nil {
			return err
		}
		return a.run(cmd.Context(), plan, o, *format)
	}
	return cmd
}

func (a *app) run(ctx context.Context, plan *measure.Plan, o benchrun.Options, format render.Format) error {
	if err := o.CheckOutputs(plan); err != nil {
		return err
	}
	run, err := o.Measure(ctx, plan)
	if run == nil {
		return err
	}
	w := a.stdout
	if output.IsStdout(o.Out) || output.IsStdout(o.Emit) {
		w = a.stderr
	}
	if err = errors.Join(err, report.Print(w, run, format)); err != nil {
		return err
	}
	if format == render.Go || format == render.JSON { // the tables list the problems themselves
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
