package measure

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"time"

	"github.com/shufflebench/shufflebench/harness"
	"github.com/shufflebench/shufflebench/impls"
	"github.com/shufflebench/shufflebench/internal/scratchdir"
	"github.com/shufflebench/shufflebench/shuffle/vfs"
)

// A Sampler takes samples. [Worker] is the one for our own implementations on this machine.
// Peers and clusters have Samplers that handle their own entries and pass on the others.
type Sampler interface {
	Prepare(ctx context.Context, entry Entry, dir string) (Prepared, error)
	Sample(ctx context.Context, request SampleRequest) (Sample, error)
}

// Progress is told how a run goes.
type Progress interface {
	// Step announces the next piece of work, after done of total.
	Step(what string, done, total int)
	Note(text string)
}

// A Runner measures one plan, and holds its prepared inputs until it is closed.
type Runner struct {
	plan     *Plan
	sampler  Sampler
	progress Progress
	folder   *scratchdir.Folder
	run      *harness.Run
	inputs   map[string]Prepared
}

// NewRunner makes a private folder under dir, or under [scratchdir.Default] if
// that is empty, and checks that its disk has room for the plan.
func NewRunner(plan *Plan, sampler Sampler, dir string, progress Progress) (*Runner, error) {
	parent, err := filepath.Abs(cmp.Or(dir, scratchdir.Default()))
	if err != nil {
		return nil, err
	}
	scratchdir.Sweep(parent) // frees the disk that killed runs left in use
	if err := plan.checkDisk(parent); err != nil {
		return nil, err
	}
	var folder *scratchdir.Folder
	machine, err := ThisMachine(parent)
	if err == nil {
		folder, err = scratchdir.New(vfs.OS{}, parent)
	}
	if err != nil {
		return nil, fmt.Errorf("%w; choose another folder for scratch files with --dir", err)
	}
	run := &harness.Run{Suite: plan.Suite, Machine: machine, Build: ThisBuild(), Count: plan.Count, Seed: plan.Seed}
	for _, p := range plan.Cases {
		run.Results = append(run.Results, &harness.Result{Case: p.Case, Status: harness.NotRun})
	}
	return &Runner{plan, sampler, progress, folder, run, map[string]Prepared{}}, nil
}

// Close removes the inputs.
func (r *Runner) Close() error { return r.folder.Remove() }

// Measure prepares the inputs, and takes the samples in rounds, each in a new
// random order. A case whose status is not OK is not sampled again. Even with
// an error, the run holds the samples that were taken.
func (r *Runner) Measure(ctx context.Context) (*harness.Run, error) {
	for _, note := range r.plan.Notes {
		r.progress.Note(note)
	}
	if guess := r.plan.guessTime(); guess > longRun {
		r.progress.Note(fmt.Sprintf("this may take about %v, going by its size; Ctrl-C keeps the samples taken", roughly(guess)))
	}
	err := r.prepare(ctx)
	if err == nil {
		err = r.sampleInRounds(ctx)
	}
	r.run.Interrupted = err != nil
	return r.run, err
}

func (r *Runner) prepare(ctx context.Context) error {
	var noted []string
	for i, p := range r.plan.Cases {
		input, ok := r.inputs[p.Entry.Input]
		if !ok {
			r.progress.Step("preparing "+p.Case.Workload, 0, len(r.plan.Cases)*r.plan.Count)
			var err error
			if input, err = r.sampler.Prepare(ctx, p.Entry, r.folder.Path); err != nil {
				return err
			}
			r.inputs[p.Entry.Input] = input
		}
		for _, note := range input.Notes {
			if !slices.Contains(noted, note) {
				noted = append(noted, note)
				r.progress.Note(note)
			}
		}
		result := r.run.Results[i]
		result.Case = p.Case.Scaled(input.Share)
		result.InputDigest, result.InputRecords, result.InputBytes = input.Digest, input.Records, input.Bytes
	}
	return nil
}

func (r *Runner) sampleInRounds(ctx context.Context) error {
	random := rand.New(rand.NewPCG(r.plan.Seed, 0))
	done, total := 0, len(r.plan.Cases)*r.plan.Count
	for round := range r.plan.Count {
		roundsLeft := r.plan.Count - round - 1
		var nextRound time.Duration
		for _, i := range random.Perm(len(r.plan.Cases)) {
			result := r.run.Results[i]
			if round > 0 && result.Status != harness.OK {
				continue
			}
			r.progress.Step(result.Case.String(), done, total)
			start := time.Now()
			WarmPages(result.InputBytes)
			sample, err := r.sampler.Sample(ctx, r.request(i))
			if err != nil {
				return fmt.Errorf("%v: %w", result.Case, err)
			}
			sample.addTo(result)
			if done++; sample.Status == harness.OK {
				nextRound += time.Since(start)
			} else {
				total -= roundsLeft
			}
		}
		if left := nextRound * time.Duration(roundsLeft); round == 0 && left > longRun {
			r.progress.Note(fmt.Sprintf("the first of %d rounds is done; the rest will take about %v", r.plan.Count, roughly(left)))
		}
	}
	return nil
}

// addTo adds a sample to its case's result. One that is not OK drops those before it.
func (s Sample) addTo(r *harness.Result) {
	r.Largest, r.Settings, r.Shares, r.Restarts = s.Largest, s.Settings, s.Shares, r.Restarts+s.Restarts
	if r.Status, r.Detail = s.Status, s.Detail; s.Status == harness.OK {
		r.Samples = append(r.Samples, s.Metrics)
	} else {
		r.Samples = nil
	}
}

// Audit audits each implementation of the catalog that was measured, and fails every
// case of one that breaks a rule. It skips the built-in ones, whose tests check the same rules.
func (r *Runner) Audit(ctx context.Context, catalog impls.Catalog, w Worker) error {
	builtin, audits := impls.Builtin(), map[string]Audit{}
	for _, result := range r.run.Results {
		name := result.Case.Impl
		if result.Status != harness.OK || has(builtin, name) || !has(catalog, name) { // a peer is in no catalog
			continue
		}
		audit, ok := audits[name]
		if !ok {
			r.progress.Step("auditing "+name, 0, 1)
			var err error
			if audit, err = w.Audit(ctx, name, r.folder.Path); err != nil {
				r.run.Interrupted = true
				return fmt.Errorf("auditing %s: %w", name, err)
			}
			if audits[name] = audit; audit.Incomplete != "" {
				r.progress.Note(fmt.Sprintf("%s was audited only in part: %s", name, audit.Incomplete))
			}
		}
		if audit.Violation != "" {
			SampleOf(errors.New(audit.Violation)).addTo(result)
		}
	}
	return nil
}

func has(catalog impls.Catalog, name string) bool {
	_, err := catalog.Lookup(name)
	return err == nil
}

func (r *Runner) request(i int) SampleRequest {
	entry := r.plan.Cases[i].Entry
	return SampleRequest{Entry: entry, Input: r.inputs[entry.Input], Dir: r.folder.Path, Timeout: r.plan.Timeout}
}

// Again runs a measured case once more, for the files that ask adds to its
// request. The sample is checked, but not kept.
func (r *Runner) Again(ctx context.Context, i int, ask func(*SampleRequest)) error {
	request := r.request(i)
	ask(&request)
	sample, err := r.sampler.Sample(ctx, request)
	if err == nil && sample.Status != harness.OK {
		err = errors.New(string(sample.Status) + ": " + sample.Detail)
	}
	if err != nil {
		return fmt.Errorf("%v: %w", r.plan.Cases[i].Case, err)
	}
	return nil
}
