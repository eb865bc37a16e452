package worker

import (
	"errors"
	"os"
	"runtime"
	"runtime/pprof"
	"runtime/trace"

	"github.com/shufflebench/shufflebench/harness/internal/measure"
)

// startProfiles starts those that the request names. stop completes their files.
func startProfiles(request measure.SampleRequest) (stop func() error, err error) {
	var stops []func() error
	stop = func() (err error) {
		for _, s := range stops {
			err = errors.Join(err, s())
		}
		return err
	}
	for _, p := range []struct {
		path        string
		start, stop func(*os.File) error
	}{
		{request.CPUProfile, func(f *os.File) error { return pprof.StartCPUProfile(f) }, func(*os.File) error { pprof.StopCPUProfile(); return nil }},
		{request.Trace, func(f *os.File) error { return trace.Start(f) }, func(*os.File) error { trace.Stop(); return nil }},
		{request.HeapProfile, func(*os.File) error { return nil }, writeHeapProfile},
	} {
		if p.path == "" {
			continue
		}
		f, err := os.Create(p.path)
		if err == nil {
			stops = append(stops, func() error { return errors.Join(p.stop(f), f.Close()) })
			err = p.start(f)
		}
		if err != nil {
			return nil, errors.Join(err, stop())
		}
	}
	return stop, nil
}

// writeHeapProfile shows what the job allocated, since it holds nothing once it has ended.
func writeHeapProfile(f *os.File) error {
	runtime.GC()
	return pprof.Lookup("allocs").WriteTo(f, 0)
}
