// Package benchrun does the work of bench run. It measures a plan with the peers that it
// names, audits the user's own designs, and writes the files that were asked for.
//
// Fill in [Options], call [Options.CheckOutputs] before any work, and then [Options.Measure].
package benchrun

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"slices"

	"github.com/shufflebench/shufflebench/harness"
	"github.com/shufflebench/shufflebench/harness/internal/console"
	"github.com/shufflebench/shufflebench/harness/internal/measure"
	"github.com/shufflebench/shufflebench/harness/internal/peer"
)

// Options say where a run takes place, and where its output goes. An empty path asks for nothing.
type Options struct {
	Catalog        harness.Catalog
	Stdout, Stderr io.Writer
	// These are the values of the flags of the same names.
	Dir, Out, Emit, Profile string
	SparkConf               []string
	// Cluster has no master for a run on this machine.
	Cluster harness.Cluster
}

// Measure takes the samples by running this process's binary again. It returns a run,
// even with an error, once there is something to show.
func (o Options) Measure(ctx context.Context, plan *measure.Plan) (run *harness.Run, err error) {
	binary, err := os.Executable()
	if err != nil {
		return nil, err
	}
	progress := console.StartProgress(o.Stderr)
	defer progress.Stop()
	worker := measure.Worker{Binary: binary}
	peers, err := peer.NewManager(plan, o.Catalog.Workloads, worker)
	if err != nil {
		return nil, err
	}
	if err := o.useCluster(ctx, plan, peers, worker, progress); err != nil {
		return nil, err
	}
	runner, err := measure.NewRunner(plan, peers, o.Dir, progress)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, peers.Close(), runner.Close()) }()

	if run, err = runner.Measure(ctx); err == nil {
		err = runner.Audit(ctx, o.Catalog.Catalog, worker)
	}
	err = cmp.Or(context.Cause(ctx), err)
	if o.Cluster.Master != "" {
		run.Cluster = &o.Cluster
	}
	if !slices.ContainsFunc(run.Results, func(r *harness.Result) bool { return r.Status != harness.NotRun }) {
		return nil, err
	}
	if o.Out != "" {
		err = errors.Join(err, o.write(o.Out, run.Write))
	}
	if err == nil && o.Emit != "" {
		err = o.emit(ctx, runner, run, progress)
	}
	if err == nil && o.Profile != "" {
		err = o.profile(ctx, runner, run, progress)
	}
	return run, err
}
