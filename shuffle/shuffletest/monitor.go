package shuffletest

import (
	"context"
	"os"
	"runtime/debug"
	"sync"
	"sync/atomic"

	"github.com/shufflebench/shufflebench/internal/intercept"
	"github.com/shufflebench/shufflebench/internal/rss"
	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/vfs"
)

// A monitor finds records that an implementation holds outside its budget. The job
// must run one task at a time, and its values must not compress. Every byte of them
// that has gone in and not come out is then in a scratch file or held somewhere else,
// so input that was never written, or output that was never read, was held.
type monitor struct {
	job           Case
	stop          context.CancelCauseFunc // ends the job with a violation
	written, read atomic.Int64            // bytes, to and from scratch files
	baseline      int64                   // the process's memory before the job

	mu            sync.Mutex
	input         int64 // bytes that finished maps were given
	unread        int64 // how far the output has run ahead of reads
	readThen      int64 // what had been read at the last batch of output
	sinceMeasured int64 // bytes in or out since the process was last measured
}

func (m *monitor) exceeded(what string, most int) {
	m.stop(violation(m.job, "%s over %d MiB, with a budget of %d MiB: take memory from the task's grant or Env.Memory, and make, write and read files through Env.Scratch",
		what, most>>20, budget>>20))
}

// checkHeld skips a job with several executors, since socket buffers hold an unknown amount.
func (m *monitor) checkHeld(held int64) {
	if held > mostHeld && m.job.Config.Executors == 1 {
		m.exceeded("the records that it held outside its scratch files took", mostHeld)
	}
}

// runMap counts only what was written by the time of the map's last batch. Writes
// after that could be of records that it had held until then.
func (m *monitor) runMap(_ shuffle.MapTask, split shuffle.Split, run func(shuffle.Split) error) error {
	var input, writtenThen int64
	err := run(intercept.SplitFunc(func(ctx context.Context, emit func(shuffle.Batch) error) error {
		var thisRead int64 // a map may read its split more than once
		return split.Read(ctx, func(b shuffle.Batch) error {
			m.mu.Lock()
			thisRead += m.count(b)
			input, writtenThen = thisRead, m.written.Load()
			m.mu.Unlock()
			return emit(b)
		})
	}))
	if err == nil {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.input += input
		m.checkHeld(m.input - writtenThen)
	}
	return err
}

func (m *monitor) runReduce(_ shuffle.ReduceTask, out shuffle.Sink, run func(shuffle.Sink) error) error {
	return run(intercept.SinkFunc(func(partition int, b shuffle.Batch) error {
		m.mu.Lock()
		read := m.read.Load()
		m.unread, m.readThen = max(m.unread-(read-m.readThen), 0)+m.count(b), read
		m.checkHeld(m.unread)
		m.mu.Unlock()
		return out.Write(partition, b)
	}))
}

// count returns the size of a batch's values. Now and then it also measures the
// process, to catch a design that writes its files but keeps a copy in memory too.
func (m *monitor) count(b shuffle.Batch) int64 {
	if m.sinceMeasured += int64(len(b.Data)); m.sinceMeasured >= budget/4 {
		m.sinceMeasured = 0
		grown := func() bool { return rss.Anonymous()-m.baseline > mostGrowth }
		if grown() {
			if debug.FreeOSMemory(); grown() { // measured again without the garbage
				m.exceeded("the process grew by", mostGrowth)
			}
		}
	}
	return int64(b.Len * b.Layout.Value)
}

// A monitoredFS hides descriptors, so that every byte passes through it.
type monitoredFS struct {
	vfs.OS
	*monitor
}

func (fs monitoredFS) OpenFile(name string, flag int, perm os.FileMode) (vfs.File, error) {
	f, err := fs.OS.OpenFile(name, flag, perm)
	if err != nil {
		return nil, err
	}
	return monitoredFile{f, fs.monitor}, nil
}

type monitoredFile struct {
	vfs.File
	*monitor
}

func (f monitoredFile) ReadAt(p []byte, offset int64) (int, error) {
	n, err := f.File.ReadAt(p, offset)
	f.read.Add(int64(n))
	return n, err
}

func (f monitoredFile) WriteAt(p []byte, offset int64) (int, error) {
	f.written.Add(int64(len(p)))
	return f.File.WriteAt(p, offset)
}
