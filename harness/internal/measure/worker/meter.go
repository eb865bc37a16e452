package worker

import (
	"os"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/shufflebench/shufflebench/harness/internal/unit"
	"github.com/shufflebench/shufflebench/internal/rss"
	"github.com/shufflebench/shufflebench/shuffle/engine"
	"github.com/shufflebench/shufflebench/shuffle/vfs"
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

func cpuTime() time.Duration {
	var u unix.Rusage
	_ = unix.Getrusage(unix.RUSAGE_SELF, &u) // fails only on bad arguments
	return time.Duration(u.Utime.Nano() + u.Stime.Nano())
}

// countingFS counts the writes to scratch files. Unlike with [intercept.Files], its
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
	fs *countingFS
	// raw is set once a caller has had the descriptor. Writes through that are
	// not seen, so Close counts the whole file.
	raw atomic.Bool
}

func (f *countedFile) WriteAt(p []byte, offset int64) (int, error) {
	f.fs.writes.Add(1)
	f.fs.bytes.Add(int64(len(p)))
	return f.File.WriteAt(p, offset)
}

func (f *countedFile) SyscallConn() (syscall.RawConn, error) {
	f.raw.Store(true)
	return f.File.SyscallConn()
}

func (f *countedFile) Close() error {
	if f.raw.Load() {
		if info, err := f.Stat(); err == nil {
			f.fs.bytes.Add(info.Size())
		}
	}
	return f.File.Close()
}
