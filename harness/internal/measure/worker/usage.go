package worker

import (
	"slices"
	"time"

	"github.com/shufflebench/shufflebench/harness"
	"github.com/shufflebench/shufflebench/harness/internal/measure"
	"github.com/shufflebench/shufflebench/harness/internal/unit"
	"github.com/shufflebench/shufflebench/internal/dataset"
	"github.com/shufflebench/shufflebench/internal/rss"
	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/engine"
)

// A Meter measures this process's [unit.Usage].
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
func (m *Meter) Usage() (u unit.Usage, err error) {
	u = unit.Usage{CPU: cpuTime() - m.cpuBefore, FileWrites: m.files.writes.Load(), FileBytes: m.files.bytes.Load()}
	u.PeakRSS, err = rss.Peak()
	u.RSSGrowth = u.PeakRSS - m.rssBefore
	return u, err
}

// Judge checks the output and the usage of a job that ended with this result or
// error, and makes its sample. It fills in what observed lacks of the result.
func Judge(impl shuffle.Implementation, settings shuffle.Settings, data dataset.Dataset, result engine.Result, err error, observed unit.Observed) measure.Sample {
	observed.Metrics, observed.InputBytes = result.Metrics, data.Bytes
	if err == nil {
		observed.CheckedRows, err = data.Checker(settings.Reducers).Verify(result.Summaries)
	}
	if err == nil {
		err = checkUsage(settings, result.Metrics, observed.Usage)
	}
	sample := job{impl: impl, data: data}.outcome(err)
	if sample.Status != harness.OK {
		return sample
	}
	sample.Metrics = harness.Metrics{}
	for _, u := range unit.All {
		sample.Metrics[harness.Unit(u.Name)] = u.Source(&observed)
	}
	// benchstat rescales MB/s unless it is zero, and would give a zero a table of its own.
	if data.Bytes == 0 {
		delete(sample.Metrics, harness.Throughput)
	}
	const reducersKept = 10
	sizes := slices.Sorted(slices.Values(observed.Received))
	slices.Reverse(sizes)
	sample.Largest = sizes[:min(len(sizes), reducersKept)]
	return sample
}
