package remote_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"

	"go.uber.org/goleak"

	"github.com/shufflebench/shufflebench/impls"
	"github.com/shufflebench/shufflebench/internal/remote"
	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/block"
	"github.com/shufflebench/shufflebench/shuffle/engine"
	"github.com/shufflebench/shufflebench/shuffle/memory"
	"github.com/shufflebench/shufflebench/shuffle/shuffletest"
)

const (
	implVariable = "REMOTE_TEST_IMPL"
	dirVariable  = "REMOTE_TEST_DIR"
	records      = 6000
)

type pipes struct {
	io.Reader
	io.WriteCloser
}

// TestMain is also the main of a worker process.
func TestMain(m *testing.M) {
	name := os.Getenv(implVariable)
	if name == "" {
		goleak.VerifyTestMain(m)
		return
	}
	impl, cfg, inputs := job(name, os.Getenv(dirVariable))
	if err := remote.Serve(context.Background(), pipes{os.Stdin, os.Stdout}, engine.NewWorker(impl, cfg, inputs, echo{})); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// job sorts a permutation of the numbers below records; a value is its key's text.
func job(name, dir string) (shuffle.Implementation, engine.Config, []shuffle.Input) {
	impl, err := impls.Builtin().Lookup(name)
	if err != nil {
		panic(err)
	}
	in := shuffletest.NewInput(shuffle.Layout{Key: 8, Value: shuffle.Variable}, 6, records, func(i int) (key, value []byte) {
		return record(i * 7919 % records)
	})
	cfg := engine.Config{Op: shuffle.Sort, Dir: dir, Settings: shuffle.Settings{Reducers: 5, Executors: 3, Cores: 3, Memory: 24 << 20, Overlap: impl.Overlaps}}
	return impl, cfg, []shuffle.Input{in}
}

func record(n int) (key, value []byte) {
	return binary.BigEndian.AppendUint64(nil, uint64(n)), fmt.Append(nil, n)
}

// echo sends a task's records to the driver as its summary.
type echo struct{ data []byte }

func (echo) Open(shuffle.ReduceTask) (engine.Attempt, error) { return new(echo), nil }
func (e *echo) Commit() ([]byte, error)                      { return e.data, nil }
func (e *echo) Abort()                                       {}

func (e *echo) Write(_ int, b shuffle.Batch) error {
	e.data = append(e.data, b.Data...)
	return nil
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantEmpty(t *testing.T, dir string) {
	t.Helper()
	if left, err := os.ReadDir(dir); err != nil || len(left) > 0 {
		t.Errorf("left in the scratch folder: %v, %v", left, err)
	}
}

func spawn(t *testing.T, name, dir string) (*exec.Cmd, pipes) {
	cmd := exec.CommandContext(t.Context(), os.Args[0])
	cmd.Env = append(os.Environ(), implVariable+"="+name, dirVariable+"="+dir, "GORACE=atexit_sleep_ms=0")
	cmd.Stderr = new(strings.Builder)
	in, err := cmd.StdinPipe()
	must(t, err)
	out, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	return cmd, pipes{out, in}
}

func TestExecutorsInSeparateProcesses(t *testing.T) {
	for _, builtin := range impls.Builtin().Implementations {
		t.Run(builtin.Name, func(t *testing.T) {
			dir := t.TempDir()
			impl, cfg, inputs := job(builtin.Name, dir)
			clear(inputs[0].Splits)
			var processes []*exec.Cmd
			var workers []engine.Worker
			for range cfg.Executors {
				cmd, conn := spawn(t, impl.Name, dir)
				processes, workers = append(processes, cmd), append(workers, remote.Connect(conn))
			}
			result, err := engine.Drive(t.Context(), impl, cfg, inputs, workers)
			for _, cmd := range processes {
				if err := cmd.Wait(); err != nil {
					t.Errorf("worker: %v: %s", err, cmd.Stderr)
				}
			}
			must(t, err)

			want := shuffle.Batch{Layout: inputs[0].Layout}
			for n := range records {
				want.Append(record(n))
			}
			if got := slices.Concat(result.Summaries...); !bytes.Equal(got, want.Data) {
				t.Errorf("the %d bytes of output are not the %d of the sorted input", len(got), len(want.Data))
			}
			if m := result.Metrics; m.Rows != records || m.Connections == 0 || m.RemoteBytes == 0 {
				t.Errorf("metrics: %+v", m)
			}
			wantEmpty(t, dir)
		})
	}
}

// A saboteur injects a fault just before its worker's first reduce task.
type saboteur struct {
	engine.Worker
	inject func() error
}

func (s saboteur) Reduce(ctx context.Context, task shuffle.ReduceTask) (engine.Reduced, error) {
	if err := s.inject(); err != nil {
		return engine.Reduced{}, err
	}
	return s.Worker.Reduce(ctx, task)
}

func TestWorkerCleansUpWhenItsInputCloses(t *testing.T) {
	dir := t.TempDir()
	impl, cfg, inputs := job("hash", dir)
	cmd, conn := spawn(t, impl.Name, dir)
	workers := []engine.Worker{
		saboteur{remote.Connect(conn), conn.Close},
		engine.NewWorker(impl, cfg, inputs, echo{}),
		engine.NewWorker(impl, cfg, inputs, echo{}),
	}
	if _, err := engine.Drive(t.Context(), impl, cfg, inputs, workers); err == nil {
		t.Error("the job outlived a worker")
	}
	if err := cmd.Wait(); err == nil || !strings.Contains(fmt.Sprint(cmd.Stderr), remote.ErrAbandoned.Error()) {
		t.Errorf("worker: %v: %s", err, cmd.Stderr)
	}
	wantEmpty(t, dir)
}

type splitFunc func(ctx context.Context) error

func (f splitFunc) Read(ctx context.Context, _ func(shuffle.Batch) error) error { return f(ctx) }

// driveSplit runs a job of one split on a worker behind an in-memory connection.
func driveSplit(ctx context.Context, t *testing.T, split splitFunc) error {
	impl, cfg, inputs := job("hash", t.TempDir())
	cfg.Executors, inputs[0].Splits = 1, []shuffle.Split{split}
	near, far := net.Pipe()
	served := make(chan error)
	go func() { served <- remote.Serve(t.Context(), far, engine.NewWorker(impl, cfg, inputs, echo{})) }()
	_, err := engine.Drive(ctx, impl, cfg, inputs, []engine.Worker{remote.Connect(near)})
	must(t, <-served)
	return err
}

func TestCancellationReachesTheWorker(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	err := driveSplit(ctx, t, func(ctx context.Context) error {
		cancel()
		<-ctx.Done()
		return ctx.Err()
	})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestErrorsKeepTheirCause(t *testing.T) {
	err := driveSplit(t.Context(), t, func(context.Context) error { return fmt.Errorf("a table: %w", memory.ErrOutOfMemory) })
	if !errors.Is(err, memory.ErrOutOfMemory) || errors.Is(err, block.ErrMissing) || !strings.HasSuffix(err.Error(), "a table: out of memory") {
		t.Errorf("got %v", err)
	}
	for _, cause := range []error{engine.ErrPermanent, syscall.ENOSPC} {
		if err = driveSplit(t.Context(), t, func(context.Context) error { return syscall.ENOSPC }); !errors.Is(err, cause) {
			t.Errorf("%v does not match %v", err, cause)
		}
	}
	err = driveSplit(t.Context(), t, func(context.Context) error { return &shuffle.FetchError{Map: 7, Err: block.ErrMissing} })
	if fetch, ok := errors.AsType[*shuffle.FetchError](err); !ok || fetch.Map != 7 || !errors.Is(fetch, block.ErrMissing) {
		t.Errorf("got %v", err)
	}
}
