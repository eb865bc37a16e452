package worker

import (
	"errors"
	"io"
	"os"
	"runtime"
	"runtime/pprof"
	"runtime/trace"

	"github.com/shufflebench/shufflebench/harness/internal/measure"
)

// withProfiles calls work under the profiles that the request names, and writes their files.
func withProfiles(request measure.SampleRequest, work func() error) (err error) {
	// They stop in reverse order, so that writing the heap's does not show in the others.
	for _, p := range []struct {
		path        string
		start, stop func(io.Writer) error
	}{
		{request.HeapProfile, func(io.Writer) error { return nil }, writeHeapProfile},
		{request.Trace, trace.Start, func(io.Writer) error { trace.Stop(); return nil }},
		{request.CPUProfile, pprof.StartCPUProfile, func(io.Writer) error { pprof.StopCPUProfile(); return nil }},
	} {
		if p.path == "" {
			continue
		}
		file, createErr := os.Create(p.path)
		if createErr != nil {
			return createErr
		}
		defer func() { err = errors.Join(err, p.stop(file), file.Close()) }()
		if err := p.start(file); err != nil {
			return err
		}
	}
	return work()
}

// writeHeapProfile shows what the job allocated, since it holds nothing once it has ended.
func writeHeapProfile(w io.Writer) error {
	runtime.GC()
	return pprof.Lookup("allocs").WriteTo(w, 0)
}
