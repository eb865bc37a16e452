// Package peer lets Spark, DuckDB and the machine's limits take turns with our
// implementations.
//
// [NewSampler] wraps the sampler of ours for a [measure.Runner]. When a peer's
// case first comes up, its input is exported and loaded, and the peer is started
// and warmed, all outside the clock. It then idles between its turns until
// [Sampler.Close]. Ratios in package summary compares the results.
package peer

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"runtime/debug"
	"strconv"
	"strings"
	"time"

	"github.com/shufflebench/shufflebench/harness"
	"github.com/shufflebench/shufflebench/harness/internal/measure"
	"github.com/shufflebench/shufflebench/harness/internal/peer/duckdb"
	"github.com/shufflebench/shufflebench/harness/internal/peer/floor"
	"github.com/shufflebench/shufflebench/harness/internal/peer/job"
	"github.com/shufflebench/shufflebench/harness/internal/peer/spark"
	"github.com/shufflebench/shufflebench/harness/internal/proc"
	"github.com/shufflebench/shufflebench/harness/internal/unit"
	"github.com/shufflebench/shufflebench/internal/dataset"
	"github.com/shufflebench/shufflebench/internal/dataset/answer"
	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/workloads"
)

// An engine is a peer. Ready is called before each Measure, and does what is not yet done.
type engine interface {
	Ready(context.Context, harness.Case, *job.Job) error
	Measure(context.Context, harness.Case, *job.Job) (job.Measurement, error)
}

// A Sampler samples peers and limits, and passes all else on. One goroutine uses it.
type Sampler struct {
	measure.Sampler

	workloads []workloads.Workload
	cases     map[string]harness.Case
	spark     spark.Install
	duckdb    string
	// sparkMemory is the most that any of Spark's cases may have, and could use.
	sparkMemory int64
	// sparkMaster is empty, unless on a cluster.
	sparkMaster string
	sparkConf   map[string]string

	group   *proc.Group
	engines map[string]engine
	jobs    map[string]*job.Job
}

// NewSampler fails, and says what to do, if a peer of the plan is not installed.
// It may add to the plan's notes.
func NewSampler(plan *measure.Plan, known []workloads.Workload, ours measure.Sampler) (*Sampler, error) {
	s := &Sampler{Sampler: ours, workloads: known, cases: map[string]harness.Case{}, jobs: map[string]*job.Job{}}
	for _, planned := range plan.Cases {
		var err error
		switch c := planned.Case; {
		case !Is(c.Impl):
			continue
		case c.Faults != "":
			err = fmt.Errorf("faults cannot be injected into %s: drop --faults, or leave it out of --impl", c.Impl)
		case c.RTT > 0 || c.Bandwidth > 0:
			err = fmt.Errorf("%s cannot run over an emulated link: drop --rtt and --bandwidth, or leave it out of --impl", c.Impl)
		case c.Impl == Spark && s.spark.Home == "":
			s.spark, err = spark.Find()
		case c.Impl == DuckDB && s.duckdb == "":
			s.duckdb, err = duckdb.Find()
		}
		if err != nil {
			return nil, err
		}
		if s.cases[planned.Entry.Name] = planned.Case; planned.Case.Impl == Spark {
			s.sparkMemory = max(s.sparkMemory, min(planned.Case.Memory, 16*planned.InputBytes))
		}
	}
	if s.spark.Note != "" {
		plan.Notes = append(plan.Notes, s.spark.Note)
	}
	return s, nil
}

// Close stops the peers and removes their files.
func (s *Sampler) Close() error {
	if s.group == nil {
		return nil
	}
	return s.group.Close()
}

var errTimedOut = errors.New("timed out")

// Sample implements [measure.Sampler]. The timeout does not cover loading and warming.
func (s *Sampler) Sample(ctx context.Context, request measure.SampleRequest) (measure.Sample, error) {
	c, ok := s.cases[request.Entry.Name]
	if !ok {
		return s.Sampler.Sample(ctx, request)
	}
	c = c.Scaled(request.Input.Share)
	if reason := s.unsupported(c); reason != "" {
		return measure.Sample{Status: harness.Unsupported, Detail: reason}, nil
	}
	take, err := s.ready(ctx, c, request)
	if err != nil {
		return measure.Sample{}, err
	}
	timed := ctx
	if request.Timeout > 0 {
		var cancel context.CancelFunc
		timed, cancel = context.WithTimeoutCause(ctx, request.Timeout, errTimedOut)
		defer cancel()
	}
	sample, err := take(timed)
	switch {
	case err == nil:
		sample.Status, sample.InputDigest = harness.OK, request.Input.Digest
		sample.Metrics[harness.Throughput] = unit.Throughput(request.Input.Bytes, time.Duration(sample.Metrics[harness.WallNs]))
		return sample, nil
	case errors.Is(err, errTimedOut):
		return measure.Sample{Status: harness.TimedOut, Detail: fmt.Sprintf("a sample took over %v; raise --timeout", request.Timeout)}, nil
	case errors.Is(err, answer.ErrWrong):
		return measure.Sample{Status: harness.WrongOutput, Detail: strings.TrimPrefix(err.Error(), answer.ErrWrong.Error()+": ")}, nil
	case errors.Is(err, job.ErrRefused):
		return measure.Sample{Status: harness.OutOfMemory, Detail: err.Error()}, nil
	}
	return measure.Sample{Status: harness.Failed, Detail: err.Error()}, context.Cause(ctx)
}

// unsupported says why a peer cannot run the case, or nothing.
func (s *Sampler) unsupported(c harness.Case) string {
	w, err := workloads.Find(s.workloads, c.Workload)
	switch {
	case err != nil:
		return err.Error()
	case IsFloor(c.Impl):
		return ""
	case w.Op == shuffle.Cogroup:
		return "SQL has no cogroup"
	case w.Op == shuffle.Combine && !w.Combiner.Sum:
		return "the workload's combiner is Go code"
	case w.Op == shuffle.Repartition && c.Impl == DuckDB:
		return "DuckDB has no repartition"
	}
	return ""
}

// ready does all that is outside the clock, and returns the rest.
func (s *Sampler) ready(ctx context.Context, c harness.Case, request measure.SampleRequest) (func(context.Context) (measure.Sample, error), error) {
	if err := s.open(request.Dir); err != nil {
		return nil, err
	}
	if p, _ := Find(c.Impl); p.floor != nil {
		return func(ctx context.Context) (measure.Sample, error) {
			took, err := p.floor(ctx, floor.Work{Bytes: request.Input.Bytes, Cores: c.Cores, Dir: s.group.Dir})
			return measure.Sample{Metrics: harness.Metrics{harness.WallNs: float64(took)}}, err
		}, nil
	}
	var data dataset.Dataset
	if err := json.Unmarshal(request.Input.Dataset, &data); err != nil {
		return nil, err
	}
	j, err := s.export(ctx, &data, c.Maps)
	if err != nil {
		return nil, err
	}
	peer := s.engines[c.Impl]
	return func(ctx context.Context) (measure.Sample, error) {
		m, err := peer.Measure(ctx, c, j)
		if err == nil {
			// The peer's output has matched the answer, which counts a group as one row.
			m.Metrics[harness.Rows] = float64(data.Answer.Rows())
			if s.sparkMaster == "" {
				m.Settings[MemorySetting] = strconv.FormatInt(m.Memory, 10)
			}
		}
		return measure.Sample{Metrics: m.Metrics, Settings: m.Settings}, err
	}, peer.Ready(ctx, c, j)
}

func (s *Sampler) open(dir string) (err error) {
	if s.group != nil {
		return nil
	}
	if s.group, err = proc.NewGroup(dir); err != nil {
		return err
	}
	jvm := spark.New(s.spark, s.group, s.sparkMemory)
	jvm.Master, jvm.Conf = s.sparkMaster, s.sparkConf
	s.engines = map[string]engine{Spark: jvm, DuckDB: duckdb.New(s.duckdb, s.group)}
	return nil
}

// defaultFiles is how many files an input has for a peer that chooses its own maps.
const defaultFiles = 16

// export shares one copy of an input among peers and budgets.
func (s *Sampler) export(ctx context.Context, data *dataset.Dataset, maps int) (*job.Job, error) {
	maps = cmp.Or(maps, defaultFiles)
	key := fmt.Sprint(maps, data.Dir)
	if j, ok := s.jobs[key]; ok {
		return j, nil
	}
	j, err := job.Export(ctx, data, maps, s.group.Dir, fmt.Sprint("input", len(s.jobs)))
	if err != nil {
		return nil, err
	}
	s.jobs[key] = j
	debug.FreeOSMemory() // now, and not in the background of a sample
	return j, nil
}
