package benchrun

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/shufflebench/shufflebench/harness"
	"github.com/shufflebench/shufflebench/harness/internal/measure"
	"github.com/shufflebench/shufflebench/harness/internal/measure/suite"
	"github.com/shufflebench/shufflebench/harness/internal/output"
	"github.com/shufflebench/shufflebench/harness/internal/peer"
)

// CheckOutputs refuses paths that cannot be written, or that would harm an input or the
// suite's file. It makes the folder for profiles.
func (o Options) CheckOutputs(plan *measure.Plan) error {
	var inputs []string
	if !slices.Contains(suite.Builtin, plan.Suite) {
		inputs = append(inputs, plan.Suite)
	}
	for _, c := range plan.Cases {
		if o.Emit != "" && c.Entry.Input != plan.Cases[0].Entry.Input {
			return errors.New("--emit writes the output of one input: choose one --workload, and sweep none of its data")
		}
		inputs = append(inputs, c.Case.Input.Inputs...)
	}
	inputs = slices.Compact(slices.Sorted(slices.Values(inputs)))
	outputs := []output.Target{
		{Flag: "--out", Path: o.Out}, {Flag: "--emit", Path: o.Emit},
		{Flag: "--profile", Path: o.Profile, IsFolder: true}, {Flag: "--dir", Path: o.Dir, IsFolder: true},
	}
	if err := output.Check(inputs, outputs...); err != nil || o.Profile == "" {
		return err
	}
	// The files can be checked only once their folder exists.
	if err := os.MkdirAll(o.Profile, 0o777); err != nil {
		return fmt.Errorf("--profile needs a folder: %w", err)
	}
	for _, c := range plan.Cases {
		for _, kind := range profileKinds {
			outputs = append(outputs, output.Target{Flag: "--profile", Path: profilePath(o.Profile, c.Case, kind)})
		}
	}
	return output.Check(inputs, outputs...)
}

// emit writes the output of the first case that finished. Any other has the same rows.
func (o Options) emit(ctx context.Context, runner *measure.Runner, run *harness.Run, progress measure.Progress) error {
	i := slices.IndexFunc(run.Results, func(r *harness.Result) bool { return r.Status == harness.OK && !peer.Is(r.Case.Impl) })
	if i < 0 {
		if run.Failed() {
			return nil // the tables report the failure, which has its own exit code
		}
		return fmt.Errorf("%s was not written, since no case of ours finished: raise --memory, or use --impl tuned", o.Emit)
	}
	progress.Step("writing "+o.Emit, 0, 1)
	var made string
	if err := runner.Again(ctx, i, func(r *measure.SampleRequest) {
		made = filepath.Join(r.Dir, "emit")
		r.Emit = made
	}); err != nil {
		return err
	}
	return o.deliver(ctx, made, o.Emit)
}

var profileKinds = [...]string{"cpu.pprof", "heap.pprof", "trace", "timeline.json"}

func profilePath(dir string, c harness.Case, kind string) string {
	name := strings.NewReplacer("Shuffle/", "", "workload=", "", "group=", "", "impl=", "", "/", "_").Replace(c.Name())
	return filepath.Join(dir, name+"."+kind)
}

// profile runs each case that finished once more, so that no timed sample pays for it.
func (o Options) profile(ctx context.Context, runner *measure.Runner, run *harness.Run, progress measure.Progress) error {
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
			if err := o.deliver(ctx, filepath.Join(scratch, kind), profilePath(o.Profile, result.Case, kind)); err != nil {
				return err
			}
		}
	}
	return nil
}

// write is [output.Write] for a path that may name the command's standard output.
func (o Options) write(path string, write func(io.Writer) error) error {
	if output.IsStdout(path) {
		return write(o.Stdout)
	}
	return output.Write(path, write)
}

// deliver moves a file that a worker made to where the user wants it.
func (o Options) deliver(ctx context.Context, from, to string) error {
	f, err := os.Open(from)
	if err != nil {
		return err
	}
	err = o.write(to, func(w io.Writer) error {
		for ctx.Err() == nil {
			if _, err := io.CopyN(w, f, 16<<20); errors.Is(err, io.EOF) {
				return nil
			} else if err != nil {
				return err
			}
		}
		return context.Cause(ctx)
	})
	return errors.Join(err, f.Close(), os.Remove(from))
}
