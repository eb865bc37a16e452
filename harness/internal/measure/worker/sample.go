package worker

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"runtime"
	"runtime/debug"
	"sync"

	"github.com/shufflebench/shufflebench/harness"
	"github.com/shufflebench/shufflebench/harness/internal/measure"
	"github.com/shufflebench/shufflebench/harness/internal/unit"
	"github.com/shufflebench/shufflebench/internal/dataset"
	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/engine"
)

func (s server) sample(ctx context.Context, request measure.SampleRequest) (sample measure.Sample, err error) {
	c, err := request.Entry.Decode()
	if err != nil {
		return sample, err
	}
	c = c.Scaled(request.Input.Share)
	r, err := Resolve(s.catalog, c)
	if err != nil {
		return sample, err
	}
	data := new(dataset.Dataset)
	if err := json.Unmarshal(request.Input.Dataset, data); err != nil {
		return sample, err
	}
	inputs, closeInputs, err := data.Open(c.Maps)
	if err != nil {
		return sample, err
	}
	defer closeInputs()
	r.Config.Dir = request.Dir
	FitRuntime(c)

	if request.Emit != "" {
		return r.emit(ctx, data, inputs, request.Emit)
	}
	err = withProfiles(request, func() (err error) {
		sample, err = r.measure(ctx, data, inputs, request.Timeline)
		return err
	})
	return sample, err
}

// GOGC=50 also halves Go's least heap of 4 MB. A short job would then be collected after every
// megabyte, as often as the size of start-up's heap decides. The ballast, which is never touched
// and so takes no memory, gives it that room back.
var ballast = sync.OnceValue(func() []byte { return make([]byte, 4<<20) })

// FitRuntime sets up this process for a case before the clock starts, as a long-lived executor would already be.
func FitRuntime(c harness.Case) {
	runtime.GOMAXPROCS(c.Cores)
	const spareFiles, mostFiles = 1 << 10, 1 << 20
	measure.GrowDescriptorTable(min(max(c.Maps, c.Cores)*c.Reducers+spareFiles, mostFiles))
	// Go lets garbage grow as large as the live heap, which is a lot beside a small budget. A
	// memory limit would bound it too, but makes the collector thrash in a design with much bookkeeping.
	if c.Memory < shuffle.DefaultSlotMemory && os.Getenv("GOGC") == "" {
		debug.SetGCPercent(50)
		ballast()
	}
	// Otherwise start-up's garbage would decide when the job's first collection comes.
	runtime.GC()
}

func (r ResolvedCase) measure(ctx context.Context, data *dataset.Dataset, inputs []shuffle.Input, timelinePath string) (measure.Sample, error) {
	meter, checker := new(Meter), data.Checker(r.Config.Reducers)
	r.Config.FS, r.Config.Timeline = meter, timelinePath != ""
	impl, config, injected := r.Faults.Inject(r.Impl, r.Config)
	meter.Start()
	result, err := engine.Run(ctx, impl, config, inputs, checker)
	usage, meterErr := meter.Usage()
	if err == nil && r.Config.Timeline {
		meterErr = errors.Join(meterErr, saveTimeline(timelinePath, result.Metrics.Timelines))
	}
	return r.Judge(data, result, err, unit.Observed{Usage: usage, Faults: injected.Total()}), meterErr
}

// emit writes the job's output. Its sample has no metrics.
func (r ResolvedCase) emit(ctx context.Context, data *dataset.Dataset, inputs []shuffle.Input, path string) (measure.Sample, error) {
	emitter, err := data.Emitter(r.Config.Reducers)
	if err != nil {
		return measure.Sample{}, err
	}
	defer emitter.Close()
	result, err := engine.Run(ctx, r.Impl, r.Config, inputs, emitter)
	if err != nil {
		return r.sampleOf(data, err), nil
	}
	file, err := os.Create(path)
	if err != nil {
		return measure.Sample{}, err
	}
	_, err = emitter.Finish(ctx, result.Summaries, file)
	return r.sampleOf(data, err), file.Close()
}
