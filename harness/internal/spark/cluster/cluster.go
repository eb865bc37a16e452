// Package cluster takes samples on a Spark cluster.
//
// Each executor is a process of this binary, running [Serve] in one task of a
// barrier stage. Spark ships the binary, places the tasks and restarts them
// after a loss. They call back to the [Sampler], which has them make their
// parts of the input and then drives the job. Blocks pass between them alone.
//
// [DriverAddress] checks a master, and says where executors will find this machine.
package cluster

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/shufflebench/shufflebench/harness"
	"github.com/shufflebench/shufflebench/harness/internal/measure"
	"github.com/shufflebench/shufflebench/harness/internal/peer"
	"github.com/shufflebench/shufflebench/harness/internal/peer/spark"
)

// A Host runs stages. dir is a folder that lasts for the run.
type Host interface {
	RunStage(ctx context.Context, dir string, stage spark.Stage) ([]spark.Exit, error)
}

// A Sampler is a [measure.Sampler] whose executors are on a cluster.
type Sampler struct {
	Catalog harness.Catalog
	Host    Host
	// Binary runs [ExecutorCommand].
	Binary string
	// Address is this machine's, for executors. BindAddress is where to listen, if not there.
	Address, BindAddress string
	// PlainText leaves blocks unencrypted. Connections to the driver are always under TLS.
	PlainText bool
	// Local prepares the inputs that Spark's own cases read.
	Local measure.Sampler
	// Note tells the user of a restart.
	Note func(string)

	cases map[string]harness.Case // by entry
	raced map[string]bool         // by input
}

// Adopt readies the sampler for a plan, from which it drops the size of each
// input that will not be on this machine.
func (s *Sampler) Adopt(plan *measure.Plan) error {
	s.cases, s.raced = map[string]harness.Case{}, map[string]bool{}
	for _, p := range plan.Cases {
		s.cases[p.Entry.Name] = p.Case
		if p.Case.Impl == peer.Spark {
			s.raced[p.Entry.Input] = true
		} else if peer.Is(p.Case.Impl) {
			return fmt.Errorf("%s runs on one machine: leave it out of --impl, or drop --spark", p.Case.Impl)
		}
	}
	for i, p := range plan.Cases {
		if !s.raced[p.Entry.Input] {
			plan.Cases[i].InputBytes = 0
		}
	}
	return nil
}

// Prepare implements [measure.Sampler]. Executors keep their parts for later samples.
func (s *Sampler) Prepare(ctx context.Context, entry measure.Entry, dir string) (measure.Prepared, error) {
	a, err := s.stage(ctx, dir, s.cases[entry.Name], nil)
	if err == nil {
		err = cmp.Or(a.crash(), a.err)
	}
	if err != nil {
		return measure.Prepared{}, err
	}
	if s.raced[entry.Input] {
		return s.Local.Prepare(ctx, entry, dir)
	}
	d := a.input
	return measure.Prepared{Digest: d.Digest, Records: d.Records, Bytes: d.Bytes, Share: d.Share, Notes: d.Notes, Dataset: json.RawMessage("null")}, nil
}

// Sample implements [measure.Sampler]. The timeout covers one attempt's job.
func (s *Sampler) Sample(ctx context.Context, request measure.SampleRequest) (measure.Sample, error) {
	c := s.cases[request.Entry.Name]
	j, err := newJob(s.Catalog, c.Scaled(request.Input.Share), request.Timeout)
	if err != nil {
		return measure.Sample{}, err
	}
	a, err := s.stage(ctx, request.Dir, c, func(a *attempt) { j.run(ctx, a) })
	if err = cmp.Or(context.Cause(ctx), err); err != nil {
		return measure.Sample{}, err
	}
	var sample measure.Sample
	switch crash := a.crash(); {
	case crash != nil:
		sample = measure.Sample{Status: harness.Failed, Detail: crash.Error()}
	case a.err != nil:
		return measure.Sample{}, a.err
	case a.input.Digest != request.Input.Digest:
		return measure.Sample{}, errors.New("the executors' input is not the one that was prepared: it changed, or differs between machines")
	default:
		sample, err = j.judge(a)
	}
	if sample.Restarts = a.members[0].Attempt; sample.Restarts > 0 {
		s.Note(fmt.Sprintf("%v: an executor was lost, and Spark restarted them all; attempt %d is the sample", c, sample.Restarts+1))
	}
	return sample, err
}
