package worker

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/shufflebench/shufflebench/harness"
	"github.com/shufflebench/shufflebench/harness/internal/measure"
	"github.com/shufflebench/shufflebench/harness/internal/unit"
	"github.com/shufflebench/shufflebench/internal/dataset"
	"github.com/shufflebench/shufflebench/internal/dataset/answer"
	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/engine"
	"github.com/shufflebench/shufflebench/shuffle/faults"
	"github.com/shufflebench/shufflebench/shuffle/memory"
)

// A job is a case that is ready to run.
type job struct {
	impl   shuffle.Implementation
	config engine.Config
	data   dataset.Dataset
	inputs []shuffle.Input
	faults faults.Spec
}

func (s server) sample(ctx context.Context, request measure.SampleRequest) (measure.Sample, error) {
	c, w, err := s.open(request.Entry)
	if err != nil {
		return measure.Sample{}, err
	}
	c = c.Scaled(request.Input.Share)
	j := job{config: measure.Config(c, w)}
	j.config.Dir = request.Dir
	if j.impl, err = s.catalog.Lookup(c.Impl); err != nil {
		return measure.Sample{}, err
	}
	if j.faults, err = faults.Parse(c.Faults); err != nil {
		return measure.Sample{}, err
	}
	if err := json.Unmarshal(request.Input.Dataset, &j.data); err != nil {
		return measure.Sample{}, err
	}
	var closeInputs func()
	if j.inputs, closeInputs, err = j.data.Open(c.Maps); err != nil {
		return measure.Sample{}, err
	}
	defer closeInputs()
	FitRuntime(c)

	if request.Emit != "" {
		return j.emit(ctx, request.Emit)
	}
	stopProfiles, err := startProfiles(request)
	if err != nil {
		return measure.Sample{}, err
	}
	sample, err := j.measure(ctx, request.Timeline)
	return sample, errors.Join(err, stopProfiles())
}

// FitRuntime does, off the clock, what a long-lived executor would have done.
func FitRuntime(c harness.Case) {
	runtime.GOMAXPROCS(c.Cores)
	const spareFiles, mostFiles = 1 << 10, 1 << 20
	measure.GrowDescriptorTable(min(max(c.Maps, c.Cores)*c.Reducers+spareFiles, mostFiles))
	// The budget is outside Go's heap, where garbage may by default match all
	// that is live. A memory limit would bound it too, but makes the collector
	// thrash in a design whose bookkeeping is large.
	if c.Memory < shuffle.DefaultSlotMemory && os.Getenv("GOGC") == "" {
		debug.SetGCPercent(50)
	}
	// Otherwise start-up's garbage would decide when the job's first collection comes.
	runtime.GC()
}

func (j job) measure(ctx context.Context, timelinePath string) (measure.Sample, error) {
	j.config.Timeline = timelinePath != ""
	meter, checker := NewMeter(&j.config), j.data.Checker(j.config.Reducers)
	impl, config, struck := j.faults.Inject(j.impl, j.config)
	meter.Start()
	result, err := engine.Run(ctx, impl, config, j.inputs, checker)
	usage, meterErr := meter.Usage()
	if err == nil && j.config.Timeline {
		meterErr = errors.Join(meterErr, saveTimeline(timelinePath, result.Metrics.Timelines))
	}
	return Judge(j.impl, j.config.Settings, j.data, result, err, unit.Observed{Usage: usage, Faults: struck.Total()}), meterErr
}

// emit writes the job's output, and has no metrics.
func (j job) emit(ctx context.Context, path string) (measure.Sample, error) {
	emitter, err := j.data.Emitter(j.config.Reducers)
	if err != nil {
		return measure.Sample{}, err
	}
	defer emitter.Close()
	result, err := engine.Run(ctx, j.impl, j.config, j.inputs, emitter)
	if err != nil {
		return j.outcome(err), nil
	}
	file, err := os.Create(path)
	if err != nil {
		return measure.Sample{}, err
	}
	_, err = emitter.Finish(ctx, result.Summaries, file)
	return j.outcome(err), file.Close()
}

func (j job) outcome(err error) measure.Sample {
	sample := measure.Sample{Status: harness.OK, InputDigest: j.data.Digest}
	switch {
	case err == nil:
	case errors.Is(err, answer.ErrWrong):
		sample.Status, sample.Detail = harness.WrongOutput, strings.TrimPrefix(err.Error(), answer.ErrWrong.Error()+": ")
	case !errors.Is(err, memory.ErrOutOfMemory):
		sample.Status, sample.Detail = harness.Failed, err.Error()
	case j.impl.Spills:
		sample.Status, sample.Detail = harness.Failed, "it promises to spill, but: "+err.Error()
	default:
		sample.Status, sample.Detail = harness.OutOfMemory, err.Error()
	}
	return sample
}
