// Package peer measures Spark, DuckDB and the hardware floors in the same rounds as our
// implementations. [All] lists them.
//
// [NewManager] returns a [Manager] to give to a [measure.Runner]. When a peer's case first
// comes up, its input is exported and loaded, and the peer is started and warmed, all before
// the clock starts. It then idles between its samples until [Manager.Close]. Package summary
// compares the results.
package peer

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"runtime/debug"
	"strconv"
	"time"

	"github.com/shufflebench/shufflebench/harness"
	"github.com/shufflebench/shufflebench/harness/internal/measure"
	"github.com/shufflebench/shufflebench/harness/internal/peer/duckdb"
	"github.com/shufflebench/shufflebench/harness/internal/peer/floor"
	"github.com/shufflebench/shufflebench/harness/internal/peer/spark"
	"github.com/shufflebench/shufflebench/harness/internal/peer/sqlpeer"
	"github.com/shufflebench/shufflebench/harness/internal/proc"
	"github.com/shufflebench/shufflebench/harness/internal/unit"
	"github.com/shufflebench/shufflebench/internal/dataset"
	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/workloads"
)

// A sqlEngine is Spark or DuckDB. Ready is called before each Measure, and skips what is already done.
type sqlEngine interface {
	Ready(context.Context, harness.Case, *sqlpeer.Input) error
	Measure(context.Context, harness.Case, *sqlpeer.Input) (sqlpeer.Measurement, error)
}

// A Manager owns the peers' processes and files, and takes their samples. One goroutine uses it.
type Manager struct {
	// Sampler prepares all inputs, and takes the samples of our own implementations.
	measure.Sampler

	workloads  []workloads.Workload
	spark      spark.Peer
	duckdbPath string

	// These are made for the first sample of a peer.
	group   *proc.Group
	engines map[string]sqlEngine
	inputs  map[string]*sqlpeer.Input
}

// NewManager fails, and says what to do, if a peer of the plan is not installed.
// It may add to the plan's notes.
func NewManager(plan *measure.Plan, known []workloads.Workload, ours measure.Sampler) (*Manager, error) {
	m := &Manager{Sampler: ours, workloads: known}
	for _, planned := range plan.Cases {
		var err error
		switch c := planned.Case; {
		case !Is(c.Impl):
		case c.Faults != "":
			err = fmt.Errorf("faults cannot be injected into %s: drop --faults, or leave it out of --impl", c.Impl)
		case c.RTT > 0 || c.Bandwidth > 0:
			err = fmt.Errorf("%s cannot run over an emulated link: drop --rtt and --bandwidth, or leave it out of --impl", c.Impl)
		case c.Impl == Spark:
			// Spark has no use for a budget beyond 16 times its input.
			m.spark.MaxBudget = max(m.spark.MaxBudget, min(c.Memory, 16*planned.InputBytes))
			err = m.findSpark()
		case c.Impl == DuckDB && m.duckdbPath == "":
			m.duckdbPath, err = duckdb.Find()
		}
		if err != nil {
			return nil, err
		}
	}
	if m.spark.Note != "" {
		plan.Notes = append(plan.Notes, m.spark.Note)
	}
	return m, nil
}

func (m *Manager) findSpark() (err error) {
	if m.spark.Home == "" {
		m.spark.Install, err = spark.Find()
	}
	return err
}

// Close stops the peers and removes their files.
func (m *Manager) Close() error {
	if m.group == nil {
		return nil
	}
	return m.group.Close()
}

// Sample implements [measure.Sampler]. The timeout does not cover loading and warming.
func (m *Manager) Sample(ctx context.Context, request measure.SampleRequest) (measure.Sample, error) {
	c, err := request.Entry.Decode()
	if err != nil {
		return measure.Sample{}, err
	}
	p, isPeer := Find(c.Impl)
	if !isPeer {
		return m.Sampler.Sample(ctx, request)
	}
	if reason := m.unsupported(c); reason != "" {
		return measure.Sample{Status: harness.Unsupported, Detail: reason}, nil
	}
	if err := m.open(request.Dir); err != nil {
		return measure.Sample{}, err
	}
	sample := measure.Sample{Status: harness.OK, InputDigest: request.Input.Digest}
	timed := func(ctx context.Context) error {
		took, err := p.floor(ctx, floor.Work{Bytes: request.Input.Bytes, Cores: c.Cores, Dir: m.group.Dir})
		sample.Metrics = harness.Metrics{harness.WallNs: float64(took)}
		return err
	}
	if p.floor == nil {
		if timed, err = m.readyQuery(ctx, c.Scaled(request.Input.Share), request.Input, &sample); err != nil {
			return measure.Sample{}, err
		}
	}
	if err := request.WithinTimeout(ctx, timed); err != nil {
		return measure.SampleOf(err), context.Cause(ctx)
	}
	sample.Metrics[harness.Throughput] = unit.Throughput(request.Input.Bytes, time.Duration(sample.Metrics[harness.WallNs]))
	return sample, nil
}

// unsupported says why a peer cannot run the case, or nothing.
func (m *Manager) unsupported(c harness.Case) string {
	w, err := workloads.Find(m.workloads, c.Workload)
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

// readyQuery does the untimed work of a SQL engine's sample. It returns the timed
// work, which fills in the sample's metrics and settings.
func (m *Manager) readyQuery(ctx context.Context, c harness.Case, input measure.Prepared, sample *measure.Sample) (func(context.Context) error, error) {
	var data dataset.Dataset
	if err := json.Unmarshal(input.Dataset, &data); err != nil {
		return nil, err
	}
	in, err := m.export(ctx, &data, c.Maps)
	if err != nil {
		return nil, err
	}
	engine := m.engines[c.Impl]
	return func(ctx context.Context) error {
		got, err := engine.Measure(ctx, c, in)
		if err != nil {
			return err
		}
		sample.Metrics, sample.Settings = got.Metrics, got.Settings
		// The peer's output has matched the answer, which counts a group as one row.
		sample.Metrics[harness.Rows] = float64(data.Answer.Rows())
		if m.spark.Master == "" {
			sample.Settings[MemorySetting] = strconv.FormatInt(got.Memory, 10)
		}
		return nil
	}, engine.Ready(ctx, c, in)
}

// open makes the peers' folder under dir, once.
func (m *Manager) open(dir string) (err error) {
	if m.group != nil {
		return nil
	}
	if m.group, err = proc.NewGroup(dir); err != nil {
		return err
	}
	m.spark.Group = m.group
	m.engines = map[string]sqlEngine{Spark: &m.spark, DuckDB: duckdb.New(m.duckdbPath, m.group)}
	m.inputs = map[string]*sqlpeer.Input{}
	return nil
}

// defaultFiles is how many files an input has for a peer that chooses its own maps.
const defaultFiles = 16

// export shares one copy of an input among peers and budgets.
func (m *Manager) export(ctx context.Context, data *dataset.Dataset, maps int) (*sqlpeer.Input, error) {
	maps = cmp.Or(maps, defaultFiles)
	key := fmt.Sprint(maps, data.Dir)
	if in, ok := m.inputs[key]; ok {
		return in, nil
	}
	in, err := sqlpeer.Export(ctx, data, maps, m.group.Dir, fmt.Sprint("input", len(m.inputs)))
	if err != nil {
		return nil, err
	}
	m.inputs[key] = in
	debug.FreeOSMemory() // or the runtime would do it in the background, during a sample
	return in, nil
}
