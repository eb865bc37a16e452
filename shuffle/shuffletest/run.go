package shuffletest

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"runtime/pprof"
	"strings"
	"sync/atomic"
	"time"

	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/engine"
	"github.com/shufflebench/shufflebench/shuffle/vfs"
)

// These are long enough for a busy machine under the race detector.
var (
	jobTimeout     = time.Minute
	goroutineGrace = 5 * time.Second
)

// A jobRun is what was seen of one job.
type jobRun struct {
	metrics      engine.Metrics
	err          error // the job's own
	partitioning shuffle.Partitioning
	files        int64 // how many were really made, not counting spills
	// checkLeaks reports a file or a goroutine that the job left behind.
	checkLeaks func() error
}

// try runs a job. Its error says that the job hung or left something behind; the
// job's own error is in the result.
func try(ctx context.Context, impl shuffle.Implementation, c Case, out engine.Output) (jobRun, error) {
	t, err := run(ctx, impl, c, out)
	if err != nil {
		return t, err
	}
	return t, t.checkLeaks()
}

// run is try without the check for leaks.
func run(ctx context.Context, impl shuffle.Implementation, c Case, out engine.Output) (t jobRun, err error) {
	cfg := c.Config
	if cfg.Dir, err = os.MkdirTemp(cfg.Dir, "shuffletest-"); err != nil {
		return jobRun{}, err
	}
	defer func() { err = cmp.Or(err, os.RemoveAll(cfg.Dir)) }()
	fs := &countingFS{FS: cmp.Or[vfs.FS](cfg.FS, vfs.OS{})}
	cfg.FS = fs

	var seen jobRun
	if start := impl.Start; start != nil {
		impl.Start = func(ctx context.Context, env *shuffle.Env, job *shuffle.Job) (shuffle.Executor, error) {
			if env.ID == 0 {
				seen.partitioning = job.Partitioning
			}
			return start(ctx, env, job)
		}
	}

	// Goroutines inherit the label, which tells the job's from any others.
	label, goroutines := filepath.Base(cfg.Dir), runtime.NumGoroutine()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	ended := make(chan struct{})
	go pprof.Do(ctx, pprof.Labels("job", label), func(ctx context.Context) {
		defer close(ended)
		var result engine.Result
		result, seen.err = engine.Run(ctx, impl, cfg, c.Inputs, out)
		seen.metrics, seen.files = result.Metrics, fs.files.Load()
	})
	select {
	case <-ended:
	case <-time.After(jobTimeout):
		return jobRun{}, fmt.Errorf("the job has not ended after %v:\n%s", jobTimeout, stacksOf(label))
	}
	leftFile := checkEmpty(cfg.Dir)
	seen.checkLeaks = func() error { return cmp.Or(leftFile, checkGoroutines(label, goroutines)) }
	return seen, nil
}

func checkEmpty(dir string) error {
	left, err := os.ReadDir(dir)
	if len(left) > 0 {
		return fmt.Errorf("the job left the file %s behind", left[0].Name())
	}
	return err
}

func checkGoroutines(label string, before int) error {
	runtime.Gosched()
	deadline := time.Now().Add(goroutineGrace)
	for pause := 100 * time.Microsecond; runtime.NumGoroutine() > before; pause *= 2 {
		stacks := stacksOf(label)
		if stacks == "" {
			break
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("the job left a goroutine behind:\n%s", stacks)
		}
		time.Sleep(pause)
	}
	return nil
}

func stacksOf(label string) string {
	var profile, stacks strings.Builder
	_ = pprof.Lookup("goroutine").WriteTo(&profile, 1) // a Builder cannot fail
	for stack := range strings.SplitAfterSeq(profile.String(), "\n\n") {
		if strings.Contains(stack, label) {
			stacks.WriteString(stack)
		}
	}
	return stacks.String()
}

// A countingFS leaves files unwrapped, so that the kernel can still send from them.
type countingFS struct {
	vfs.FS
	files atomic.Int64
}

func (fs *countingFS) OpenFile(name string, flag int, perm os.FileMode) (vfs.File, error) {
	f, err := fs.FS.OpenFile(name, flag, perm)
	if err == nil && flag&os.O_CREATE != 0 && !strings.HasPrefix(filepath.Base(name), "spill-") {
		fs.files.Add(1)
	}
	return f, err
}
