package worker

import (
	"os"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/shufflebench/shufflebench/harness/internal/unit"
	"github.com/shufflebench/shufflebench/internal/rss"
	"github.com/shufflebench/shufflebench/shuffle/vfs"
)

// A Meter measures this process's [unit.Usage]. It must be the job's file system, to count
// the writes to scratch files. Unlike with [intercept.Files], the kernel can still send those.
type Meter struct {
	vfs.OS
	writes atomic.Int64
	// bytes is at least what was written.
	bytes atomic.Int64

	cpuBefore time.Duration
	rssBefore int64
}

// Start is called just before the job.
func (m *Meter) Start() {
	m.rssBefore, _ = rss.Peak() // Usage reports the same error
	m.cpuBefore = cpuTime()
}

// Usage is called just after it.
func (m *Meter) Usage() (u unit.Usage, err error) {
	u = unit.Usage{CPU: cpuTime() - m.cpuBefore, FileWrites: m.writes.Load(), FileBytes: m.bytes.Load()}
	u.PeakRSS, err = rss.Peak()
	u.RSSGrowth = u.PeakRSS - m.rssBefore
	return u, err
}

func cpuTime() time.Duration {
	var u unix.Rusage
	_ = unix.Getrusage(unix.RUSAGE_SELF, &u) // fails only on bad arguments
	return time.Duration(u.Utime.Nano() + u.Stime.Nano())
}

// OpenFile implements [vfs.FS].
func (m *Meter) OpenFile(name string, flag int, perm os.FileMode) (vfs.File, error) {
	f, err := os.OpenFile(name, flag, perm)
	if err != nil {
		return nil, err
	}
	return &countedFile{File: f, meter: m}, nil
}

type countedFile struct {
	*os.File
	meter *Meter
	// raw is set once a caller has had the descriptor. Writes through that are
	// not seen, so Close counts the whole file.
	raw atomic.Bool
}

func (f *countedFile) WriteAt(p []byte, offset int64) (int, error) {
	f.meter.writes.Add(1)
	f.meter.bytes.Add(int64(len(p)))
	return f.File.WriteAt(p, offset)
}

func (f *countedFile) SyscallConn() (syscall.RawConn, error) {
	f.raw.Store(true)
	return f.File.SyscallConn()
}

func (f *countedFile) Close() error {
	if f.raw.Load() {
		if info, err := f.Stat(); err == nil {
			f.meter.bytes.Add(info.Size())
		}
	}
	return f.File.Close()
}
