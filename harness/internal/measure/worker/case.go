package worker

import (
	"cmp"
	"errors"
	"slices"

	"github.com/shufflebench/shufflebench/harness"
	"github.com/shufflebench/shufflebench/harness/internal/measure"
	"github.com/shufflebench/shufflebench/harness/internal/unit"
	"github.com/shufflebench/shufflebench/internal/dataset"
	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/engine"
	"github.com/shufflebench/shufflebench/shuffle/faults"
	"github.com/shufflebench/shufflebench/shuffle/memory"
	"github.com/shufflebench/shufflebench/workloads"
)

// A ResolvedCase is a case in the form that the engine runs.
type ResolvedCase struct {
	Impl   shuffle.Implementation
	Config engine.Config
	Faults faults.Spec
}

// Resolve looks up a case's names in a catalog.
func Resolve(catalog harness.Catalog, c harness.Case) (ResolvedCase, error) {
	w, workloadErr := workloads.Find(catalog.Workloads, c.Workload)
	impl, implErr := catalog.Lookup(c.Impl)
	spec, faultsErr := faults.Parse(c.Faults)
	return ResolvedCase{impl, measure.Config(c, w), spec}, cmp.Or(workloadErr, implErr, faultsErr)
}

// Judge makes the sample of a job that ended with this result or error, after checking its
// output and its use of resources. The caller sets only the Usage and Faults of observed.
func (r ResolvedCase) Judge(data *dataset.Dataset, result engine.Result, err error, observed unit.Observed) measure.Sample {
	observed.Metrics, observed.InputBytes = result.Metrics, data.Bytes
	if err == nil {
		observed.CheckedRows, err = data.Checker(r.Config.Reducers).Verify(result.Summaries)
	}
	if err == nil {
		err = checkUsage(r.Config.Settings, result.Metrics, observed.Usage)
	}
	sample := r.sampleOf(data, err)
	if err != nil {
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

// sampleOf counts running out of memory as a failure in an implementation that says it spills.
func (r ResolvedCase) sampleOf(data *dataset.Dataset, err error) measure.Sample {
	if r.Impl.Spills && errors.Is(err, memory.ErrOutOfMemory) {
		err = errors.New("it promises to spill, but: " + err.Error())
	}
	sample := measure.SampleOf(err)
	sample.InputDigest = data.Digest
	return sample
}
