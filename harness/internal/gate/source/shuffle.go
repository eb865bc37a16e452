package source

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"runtime"
	"slices"

	"github.com/shufflebench/shufflebench/harness"
	"github.com/shufflebench/shufflebench/harness/internal/benchfile"
	"github.com/shufflebench/shufflebench/harness/internal/gate"
	"github.com/shufflebench/shufflebench/harness/internal/gate/checkout"
	"github.com/shufflebench/shufflebench/harness/internal/gate/verdict"
	"github.com/shufflebench/shufflebench/harness/internal/measure"
	"github.com/shufflebench/shufflebench/harness/internal/unit"
)

// A version is one side's harness, with the inputs that it has made.
type version struct {
	tree    *checkout.Tree
	module  *checkout.Module
	program *checkout.Program // nil if the version has no harness
	entries []measure.Entry
	inputs  map[string]measure.Prepared
}

func (v *version) worker(layout int) measure.Worker {
	return measure.Worker{Binary: v.program.Path(layout), Dir: v.tree.Dir}
}

// hasWorkerCommand looks for the command's name in the binary. That tells a harness that crashed from
// one that is too old to have the command.
func (v *version) hasWorkerCommand() bool {
	binary, err := os.ReadFile(v.program.Path(0))
	return err != nil || bytes.Contains(binary, []byte(measure.WorkerCommand))
}

func (v *version) entry(name string) (measure.Entry, bool) {
	if i := slices.IndexFunc(v.entries, func(e measure.Entry) bool { return e.Name == name }); i >= 0 {
		return v.entries[i], true
	}
	return measure.Entry{}, false
}

func (v *version) input(ctx context.Context, entry measure.Entry) (input measure.Prepared, err error) {
	input, made := v.inputs[entry.Input]
	if !made {
		if input, err = v.worker(0).Prepare(ctx, entry, v.tree.Scratch); err == nil {
			v.inputs[entry.Input] = input
		}
	}
	return input, err
}

func (v *version) sample(ctx context.Context, entry measure.Entry, r gate.Request) (measure.Sample, error) {
	measure.WarmPages(v.inputs[entry.Input].Bytes)
	return v.worker(r.Layout).Sample(ctx, measure.SampleRequest{Entry: entry, Input: v.inputs[entry.Input], Dir: v.tree.Scratch, CPUProfile: r.Profile})
}

// A shuffleCase is an entry that both versions have, on the same input.
type shuffleCase struct {
	versions [2]*version
	entries  [2]measure.Entry
}

func (c shuffleCase) sample(ctx context.Context, r gate.Request) (*benchfile.File, error) {
	var samples [2]measure.Sample
	var err error
	if samples[r.Side], err = c.versions[r.Side].sample(ctx, c.entries[r.Side], r); err != nil {
		return nil, err
	}
	if samples[r.Side].Status == harness.OK {
		return resultOf(c.entries[r.Side].Name, samples[r.Side].Metrics), nil
	}
	// What a failure means depends on whether the other version shares it.
	other := 1 - r.Side
	if samples[other], err = c.versions[other].sample(ctx, c.entries[other], gate.Request{Layout: r.Layout}); err != nil {
		return nil, err
	}
	return nil, judgeFailure(samples[verdict.Base], samples[verdict.Head])
}

// resultOf converts a sample to the form that the gate takes from every source.
func resultOf(name string, metrics harness.Metrics) *benchfile.File {
	b := &benchfile.Benchmark{Name: name, Config: map[string]string{"goos": runtime.GOOS, "goarch": runtime.GOARCH}, Iters: 1}
	file := &benchfile.File{Benchmarks: []*benchfile.Benchmark{b}}
	for _, u := range unit.All {
		file.Declare(u.Name, "better", string(u.Better))
		if u.Exact {
			file.Declare(u.Name, "assume", "exact")
		}
		if value, ok := metrics[harness.Unit(u.Name)]; ok {
			file.Add(b, value, u.Name)
		}
	}
	return file
}

// judgeFailure judges a pair in which at least one sample has no time.
func judgeFailure(base, head measure.Sample) *gate.VerdictError {
	switch {
	case broken(head), head.Status == harness.OutOfMemory && base.Status == harness.OK:
		return &gate.VerdictError{Verdict: verdict.Regression, Note: describe(head)}
	case broken(base):
		return &gate.VerdictError{Verdict: verdict.NotComparable, Note: "in the base, " + describe(base)}
	case head.Status == harness.OK:
		return &gate.VerdictError{Verdict: verdict.Improvement, Note: "the base ran out of memory"}
	}
	return &gate.VerdictError{Verdict: verdict.Pass, Note: "out of memory in both versions, so not timed"}
}

func broken(s measure.Sample) bool { return s.Status != harness.OK && s.Status != harness.OutOfMemory }

func describe(s measure.Sample) string { return fmt.Sprintf("%s: %s", s.Status, s.Detail) }
