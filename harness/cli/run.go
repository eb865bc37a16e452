package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/shufflebench/shufflebench/harness"
	"github.com/shufflebench/shufflebench/harness/internal/measure"
	"github.com/shufflebench/shufflebench/harness/internal/measure/suite"
	"github.com/shufflebench/shufflebench/harness/internal/output"
	"github.com/shufflebench/shufflebench/harness/internal/peer"
	"github.com/shufflebench/shufflebench/harness/internal/render"
	"github.com/shufflebench/shufflebench/harness/internal/report/claims"
	"github.com/shufflebench/shufflebench/harness/summary"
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
	if err == nil {
		err = o.checkOutputs(plan)
	}
	if err != nil {
		return err
	}
	run, err := a.measure(ctx, plan, o)
	if run == nil {
		return err
	}
	w := a.stdout
	if output.IsStdout(o.out) || output.IsStdout(o.emit) {
		w = a.stderr
	}
	if err = errors.Join(err, printRun(w, run, *o.format)); err != nil {
		return err
	}
	for _, r := range run.Results {
		// The tables say this themselves.
		if r.Status != harness.OK && r.Detail != "" && (*o.format == render.Go || *o.format == render.JSON) {
			a.logf("%s", r.Problem())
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

// measure writes every file that was asked for. It returns a run, even with an
// error, once there is something to show.
func (a *app) measure(ctx context.Context, plan *measure.Plan, o runOptions) (run *harness.Run, err error) {
	binary, err := os.Executable()
	if err != nil {
		return nil, err
	}
	progress := a.startProgress()
	defer progress.stop()
	sampler, err := peer.NewSampler(plan, a.catalog.Workloads, measure.Worker{Binary: binary})
	if err == nil {
		err = a.useCluster(ctx, o, plan, sampler, binary, progress)
	}
	if err != nil {
		return nil, err
	}
	runner, err := measure.NewRunner(plan, sampler, o.dir, progress)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, sampler.Close(), runner.Close()) }()

	if run, err = runner.Measure(ctx); err == nil {
		err = runner.Audit(ctx, a.catalog.Catalog, measure.Worker{Binary: binary})
	}
	run.Cluster = o.cluster.record()
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	if !slices.ContainsFunc(run.Results, func(r *harness.Result) bool { return r.Status != harness.NotRun }) {
		return nil, err
	}
	if o.out != "" {
		err = errors.Join(err, a.writeOutput(o.out, run.Write))
	}
	if err == nil && o.emit != "" {
		err = a.emit(ctx, runner, run, o.emit, progress)
	}
	if err == nil && o.profile != "" {
		err = a.profile(ctx, runner, run, o.profile, progress)
	}
	return run, err
}

func (o runOptions) checkOutputs(plan *measure.Plan) error {
	var inputs []string
	if !slices.Contains(suite.Builtin, o.suite) {
		inputs = append(inputs, o.suite)
	}
	for _, c := range plan.Cases {
		if o.emit != "" && c.Entry.Input != plan.Cases[0].Entry.Input {
			return errors.New("--emit writes the output of one input: choose one --workload, and sweep none of its data")
		}
		inputs = append(inputs, c.Case.Input.Inputs...)
	}
	inputs = slices.Compact(slices.Sorted(slices.Values(inputs)))
	outputs := []output.Target{{Flag: "--out", Path: o.out}, {Flag: "--emit", Path: o.emit}}
	if err := output.Check(inputs, append(outputs, output.Target{Flag: "--profile", Path: o.profile, IsFolder: true}, output.Target{Flag: "--dir", Path: o.dir, IsFolder: true})...); err != nil {
		return err
	}
	if o.profile == "" {
		return nil
	}
	// The files can be checked only once their folder exists.
	if err := os.MkdirAll(o.profile, 0o777); err != nil {
		return fmt.Errorf("--profile needs a folder: %w", err)
	}
	for _, c := range plan.Cases {
		for _, kind := range profileKinds {
			outputs = append(outputs, output.Target{Flag: "--profile", Path: profilePath(o.profile, c.Case, kind)})
		}
	}
	return output.Check(inputs, outputs...)
}

// emit uses the first case that finished. Any other has the same rows.
func (a *app) emit(ctx context.Context, runner *measure.Runner, run *harness.Run, path string, progress *progress) error {
	i := slices.IndexFunc(run.Results, func(r *harness.Result) bool { return r.Status == harness.OK && !peer.Is(r.Case.Impl) })
	if i < 0 {
		if run.Failed() {
			return nil // the failure is the news, and has its own exit code
		}
		return fmt.Errorf("%s was not written, since no case of ours finished: raise --memory, or use --impl tuned", path)
	}
	progress.Step("writing "+path, 0, 1)
	var made string
	if err := runner.Again(ctx, i, func(r *measure.SampleRequest) {
		made = filepath.Join(r.Dir, "emit")
		r.Emit = made
	}); err != nil {
		return err
	}
	return a.deliver(ctx, made, path)
}

var profileKinds = [...]string{"cpu.pprof", "heap.pprof", "trace", "timeline.json"}

func profilePath(dir string, c harness.Case, kind string) string {
	name := strings.NewReplacer("Shuffle/", "", "workload=", "", "group=", "", "impl=", "", "/", "_").Replace(c.Name())
	return filepath.Join(dir, name+"."+kind)
}

// profile runs each case that finished once more, so that no timed sample pays for it.
func (a *app) profile(ctx context.Context, runner *measure.Runner, run *harness.Run, dir string, progress *progress) error {
	for i, result := range run.Results {
		if result.Status != harness.OK || peer.Is(result.Case.Impl) {
			continue
		}
		progress.Step("profiling "+result.Case.String(), i, len(run.Results))
		var scratch string
		if err := runner.Again(ctx, i, func(r *measure.SampleRequest) {
			scratch = r.Dir
			for k, path := range [len(profileKinds)]*string{&r.CPUProfile, &r.HeapProfile, &r.Trace, &r.Timeline} {
				*path = filepath.Join(scratch, profileKinds[k])
			}
		}); err != nil {
			return err
		}
		for _, kind := range profileKinds {
			if err := a.deliver(ctx, filepath.Join(scratch, kind), profilePath(dir, result.Case, kind)); err != nil {
				return err
			}
		}
	}
	return nil
}

func printRun(w io.Writer, run *harness.Run, format render.Format) error {
	switch format {
	case render.Go:
		return run.Write(w)
	case render.JSON:
		return render.WriteJSON(w, summary.JSON(run, claims.Judge(run)))
	default:
		p := render.NewPrinter(w, format)
		summary.Print(p, run, claims.Judge(run))
		return p.Err()
	}
}
