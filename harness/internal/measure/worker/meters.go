package worker

import (
	"errors"
	"os"
	"runtime"
	"runtime/pprof"
	"runtime/trace"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/shufflebench/shufflebench/harness/internal/measure"
	"github.com/shufflebench/shufflebench/shuffle/vfs"
)

func cpuTime() time.Duration {
	var u unix.Rusage
	_ = unix.Getrusage(unix.RUSAGE_SELF, &u) // fails only on bad arguments
	return time.Duration(u.Utime.Nano() + u.Stime.Nano())
}

// countingFS counts the writes to scratch files. Unlike with [vfs.Hooked], its
// files can still be sent by the kernel.
type countingFS struct {
	vfs.OS
	writes atomic.Int64
	// bytes is at least what was written.
	bytes atomic.Int64
}

func (fs *countingFS) OpenFile(name string, flag int, perm os.FileMode) (vfs.File, error) {
	f, err := os.OpenFile(name, flag, perm)
	if err != nil {
		return nil, err
	}
	return &countedFile{File: f, fs: fs}, nil
}

type countedFile struct {
	*os.File
	fs   *countingFS
	lent atomic.Bool // its descriptor, through which writes go unseen
}

func (f *countedFile) WriteAt(p []byte, offset int64) (int, error) {
	f.fs.writes.Add(1)
	f.fs.bytes.Add(int64(len(p)))
	return f.File.WriteAt(p, offset)
}

func (f *countedFile) SyscallConn() (syscall.RawConn, error) {
	f.lent.Store(true)
	return f.File.SyscallConn()
}

func (f *countedFile) Close() error {
	if f.lent.Load() {
		if info, err := f.Stat(); err == nil {
			f.fs.bytes.Add(info.Size())
		}
	}
	return f.File.Close()
}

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

// writeHeapProfile shows what the job allocated, since by now it holds nothing.
func writeHeapProfile(f *os.File) error {
	runtime.GC()
	return pprof.Lookup("allocs").WriteTo(f, 0)
}
