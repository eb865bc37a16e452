package worker

import (
	"math"
	"slices"
	"time"

	"github.com/shufflebench/shufflebench/harness"
	"github.com/shufflebench/shufflebench/harness/internal/measure"
	"github.com/shufflebench/shufflebench/internal/rss"
	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/engine"
	"github.com/shufflebench/shufflebench/workloads"
)

// Usage is what a job took of a process, beyond what the engine counts.
type Usage struct {
	CPU                 time.Duration
	PeakRSS, FileWrites int64
	// RSSGrowth is the part of PeakRSS that came with the job.
	RSSGrowth int64
	// FileBytes is at least what was written to scratch files.
	FileBytes int64
}

// Add takes in the usage of another process.
func (u *Usage) Add(other Usage) {
	u.CPU, u.PeakRSS, u.FileWrites = u.CPU+other.CPU, u.PeakRSS+other.PeakRSS, u.FileWrites+other.FileWrites
	u.RSSGrowth, u.FileBytes = u.RSSGrowth+other.RSSGrowth, u.FileBytes+other.FileBytes
}

// Metrics are the usage and the engine's counts, in a result's units.
func (u Usage) Metrics(c engine.Counts, rows int64) harness.Metrics {
	metrics := harness.Metrics{harness.CPUNs: float64(u.CPU), harness.FetchWaitSec: seconds(c.FetchWait)}
	for unit, count := range map[harness.Unit]int64{
		harness.Rows: rows, harness.Files: c.Files, harness.Segments: c.Segments,
		harness.BufferBytes: c.BufferBytes, harness.FileWrites: u.FileWrites,
		harness.ShuffleBytes: c.ShuffleBytes, harness.RemoteBytes: c.RemoteBytes,
		harness.Connections: c.Connections, harness.Requests: c.Requests,
		harness.Spills: c.Spills, harness.SpillBytes: c.SpillBytes, harness.PeakBytes: c.PeakBytes, harness.PeakRSS: u.PeakRSS,
	} {
		metrics[unit] = float64(count)
	}
	return metrics
}

// A Meter measures this process's [Usage].
type Meter struct {
	files     countingFS
	cpuBefore time.Duration
	rssBefore int64
}

// NewMeter sets the config's file system, so as to count its writes.
func NewMeter(config *engine.Config) *Meter {
	m := new(Meter)
	config.FS = &m.files
	return m
}

// Start is called just before the job.
func (m *Meter) Start() {
	m.rssBefore, _ = rss.Peak() // Usage reports the same error
	m.cpuBefore = cpuTime()
}

// Usage is called just after it.
func (m *Meter) Usage() (u Usage, err error) {
	u = Usage{CPU: cpuTime() - m.cpuBefore, FileWrites: m.files.writes.Load(), FileBytes: m.files.bytes.Load()}
	u.PeakRSS, err = rss.Peak()
	u.RSSGrowth = u.PeakRSS - m.rssBefore
	return u, err
}

// Judge checks the output and the usage of a job that ended with this result or
// error, and makes its sample.
func Judge(impl shuffle.Implementation, config engine.Config, dataset workloads.Dataset, result engine.Result, err error, usage Usage) measure.Sample {
	var rows int64
	if err == nil {
		rows, err = dataset.Checker(config.Reducers).Verify(result.Summaries)
	}
	if err == nil {
		err = checkUsage(config, result.Metrics, usage)
	}
	sample := job{impl: impl, dataset: dataset}.outcome(err)
	if sample.Status != harness.OK {
		return sample
	}
	m := result.Metrics
	metrics := usage.Metrics(m.Counts, rows)
	metrics[harness.WallNs], metrics[harness.MapSec], metrics[harness.ReduceSec] = float64(m.Wall), seconds(m.Map), seconds(m.Reduce)
	metrics[harness.Skew], metrics[harness.Retries] = math.Round(m.Skew*1000)/1000, float64(m.Retries)
	// benchstat rescales MB/s unless it is zero, and would give a zero a table of its own.
	if rate := math.Ceil(float64(dataset.Bytes)/1e3/max(m.Wall, 1).Seconds()) / 1e3; rate > 0 {
		metrics[harness.Throughput] = rate
	}
	const reducersKept = 10
	sizes := slices.Sorted(slices.Values(m.Received))
	slices.Reverse(sizes)
	sample.Metrics, sample.Largest = metrics, sizes[:min(len(sizes), reducersKept)]
	return sample
}
