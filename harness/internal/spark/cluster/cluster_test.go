package cluster

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/shufflebench/shufflebench/harness"
	"github.com/shufflebench/shufflebench/harness/internal/measure"
	"github.com/shufflebench/shufflebench/harness/internal/peer/spark"
	"github.com/shufflebench/shufflebench/impls"
	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/memory"
	"github.com/shufflebench/shufflebench/workloads"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A fakeSpark does Spark's part with goroutines, on three machines that take the tasks in turn.
type fakeSpark struct {
	catalog  harness.Catalog
	machines []string
	stages   int
	// lose, if it is closed, ends the first attempt at a stage.
	lose    chan struct{}
	secrets [][]byte
	printed strings.Builder
}

func (h *fakeSpark) RunStage(ctx context.Context, _ string, stage spark.Stage) ([]spark.Exit, error) {
	var t launchConfig
	if err := json.Unmarshal(stage.Input, &t); err != nil {
		return nil, err
	}
	h.stages, h.secrets = h.stages+1, append(h.secrets, t.Secret)
	for attempt, lose := 0, h.lose; ; attempt, lose = attempt+1, nil {
		exits, outputs := make([]spark.Exit, stage.Tasks), make([]bytes.Buffer, stage.Tasks)
		var tasks sync.WaitGroup
		var lost atomic.Bool
		for task := range exits {
			dir := h.machines[(task+h.stages)%len(h.machines)]
			in, keepOpen := io.Pipe()
			ended := make(chan struct{})
			tasks.Go(func() {
				_ = send(keepOpen, spark.TaskInfo{Task: task, Attempt: attempt, Host: "127.0.0.1", Cache: dir, Scratch: dir, Input: stage.Input})
				select {
				case <-ended:
				case <-lose:
					lost.Store(true)
				}
				_ = keepOpen.Close()
			})
			tasks.Go(func() {
				defer close(ended)
				err := Serve(ctx, h.catalog, in, &outputs[task])
				exits[task] = spark.Exit{Task: task, Line: outputs[task].String()[bytes.LastIndexByte(outputs[task].Bytes(), '\n')+1:]}
				if err != nil {
					exits[task].Code, exits[task].Line = 2, err.Error()
				}
			})
		}
		tasks.Wait()
		fmt.Fprint(&h.printed, stage.Args, exits)
		if !lost.Load() {
			return exits, nil
		}
	}
}

type rig struct {
	*testing.T
	spark  *fakeSpark
	driver *Driver
	notes  []string
}

func newRig(t *testing.T, more ...shuffle.Implementation) *rig {
	catalog := harness.Catalog{Catalog: impls.Builtin(), Workloads: workloads.Builtin()}
	catalog.Implementations = append(catalog.Implementations, more...)
	r := &rig{T: t, spark: &fakeSpark{catalog: catalog, machines: []string{t.TempDir(), t.TempDir(), t.TempDir()}}}
	r.driver = &Driver{Catalog: catalog, Spark: r.spark, Address: "127.0.0.1", Note: func(note string) { r.notes = append(r.notes, note) }}
	return r
}

func (r *rig) prepare(impl, workload string, inputs ...string) (measure.SampleRequest, error) {
	w, err := workloads.Find(r.spark.catalog.Workloads, workload)
	must(r.T, err)
	c := harness.Case{Impl: impl, Workload: workload, Input: w.Defaults, Settings: shuffle.Settings{Maps: 5, Reducers: 7, Executors: 3, Cores: 3, Memory: 48 << 20}}
	c.Input.Records, c.Input.Distinct, c.Input.Inputs = 5000, 0, inputs
	encoded, err := json.Marshal(c)
	must(r.T, err)
	request := measure.SampleRequest{Entry: measure.Entry{Name: c.Name(), Case: encoded}, Timeout: time.Minute}
	must(r.T, r.driver.UsePlan(&measure.Plan{Cases: []measure.Planned{{Case: c, Entry: request.Entry}}}))
	request.Input, err = r.driver.Prepare(r.Context(), request.Entry, "")
	return request, err
}

func (r *rig) sample(impl, workload string, want harness.Status, change func(*measure.SampleRequest)) measure.Sample {
	r.Helper()
	request, err := r.prepare(impl, workload)
	must(r.T, err)
	if change != nil {
		change(&request)
	}
	sample, err := r.driver.Sample(r.Context(), request)
	if must(r.T, err); sample.Status != want {
		r.Fatalf("%s on %s: %s (%s), want %s", impl, workload, sample.Status, sample.Detail, want)
	}
	return sample
}

// altered is sort, with a function around each reduce task.
func altered(t *testing.T, around func(ctx context.Context, env *shuffle.Env, reduce func() error) error) shuffle.Implementation {
	impl, err := impls.Builtin().Lookup("sort")
	must(t, err)
	start := impl.Start
	impl.Name, impl.Start = "altered", func(ctx context.Context, env *shuffle.Env, job *shuffle.Job) (shuffle.Executor, error) {
		e, err := start(ctx, env, job)
		return alteredExecutor{e, env, around}, err
	}
	return impl
}

type alteredExecutor struct {
	shuffle.Executor
	env    *shuffle.Env
	around func(context.Context, *shuffle.Env, func() error) error
}

func (e alteredExecutor) Reduce(ctx context.Context, task shuffle.ReduceTask, mem *memory.Grant, sink shuffle.Sink) (received []int64, err error) {
	err = e.around(ctx, e.env, func() error {
		received, err = e.Executor.Reduce(ctx, task, mem, sink)
		return err
	})
	return received, err
}

func TestEveryImplementationUnderTLS(t *testing.T) {
	r, names := newRig(t), []string{"sum-zipf", "terasort", "join-zipf"}
	for i, impl := range r.spark.catalog.Implementations {
		var input int64
		sample := r.sample(impl.Name, names[i%len(names)], harness.OK, func(request *measure.SampleRequest) { input = request.Input.Bytes })
		var fetched float64
		for _, share := range sample.Shares {
			input, fetched = input-share.InputBytes, fetched+share.Metrics[harness.RemoteBytes]
		}
		if len(sample.Shares) != 3 || input != 0 || fetched != sample.Metrics[harness.RemoteBytes] || sample.Metrics[harness.Connections] == 0 {
			t.Errorf("%s: the shares do not add up: %+v", impl.Name, sample)
		}
		fmt.Fprint(&r.spark.printed, sample)
	}
	for _, dir := range r.spark.machines {
		if parts, _ := filepath.Glob(filepath.Join(dir, "part-*")); len(parts) != len(names) {
			t.Errorf("a machine made %d parts for %d inputs", len(parts), len(names))
		}
	}
	for _, secret := range r.spark.secrets {
		if strings.Contains(r.spark.printed.String(), base64.StdEncoding.EncodeToString(secret)) {
			t.Error("a secret was printed")
		}
	}
}

func TestALostAttemptIsReportedAndNotTimed(t *testing.T) {
	lose := make(chan struct{})
	var once sync.Once
	var lostAt time.Time
	r := newRig(t, altered(t, func(ctx context.Context, _ *shuffle.Env, reduce func() error) error {
		once.Do(func() {
			time.Sleep(200 * time.Millisecond)
			lostAt = time.Now()
			close(lose)
			<-ctx.Done()
		})
		return reduce()
	}))
	r.spark.lose = lose
	sample := r.sample("altered", "sum-zipf", harness.OK, nil)
	if wall := time.Duration(sample.Metrics[harness.WallNs]); sample.Restarts != 1 || len(r.notes) != 1 || wall > time.Since(lostAt) {
		t.Errorf("%d restarts, notes %q, and a time of %v when the loss was %v ago", sample.Restarts, r.notes, wall, time.Since(lostAt))
	}
}

func TestBadEndings(t *testing.T) {
	for want, around := range map[harness.Status]func(context.Context, *shuffle.Env, func() error) error{
		harness.WrongOutput: func(_ context.Context, env *shuffle.Env, reduce func() error) error {
			if env.ID == 1 {
				return nil
			}
			return reduce()
		},
		harness.Failed:   func(context.Context, *shuffle.Env, func() error) error { return errors.New("no") },
		harness.TimedOut: func(ctx context.Context, _ *shuffle.Env, _ func() error) error { <-ctx.Done(); return ctx.Err() },
	} {
		newRig(t, altered(t, around)).sample("altered", "sum-zipf", want, func(request *measure.SampleRequest) {
			if want == harness.TimedOut {
				request.Timeout = 100 * time.Millisecond
			}
		})
	}
}

func TestInputFiles(t *testing.T) {
	r, path := newRig(t), filepath.Join(t.TempDir(), "text")
	if _, err := r.prepare("tuned", "wordcount", path); err == nil || !strings.Contains(err.Error(), "on 127.0.0.1 cannot make its input") {
		t.Errorf("with no file: %v", err)
	}
	must(t, os.WriteFile(path, []byte("a b a c"), 0o600))
	request, err := r.prepare("tuned", "wordcount", path)
	must(t, err)
	sample, err := r.driver.Sample(t.Context(), request)
	if must(t, err); sample.Metrics[harness.Rows] != 3 {
		t.Errorf("got %+v, want 3 rows", sample)
	}
	must(t, os.WriteFile(path, []byte("a b a d"), 0o600))
	r.spark.machines[0] = t.TempDir()
	if _, err := r.driver.Sample(t.Context(), request); err == nil || !strings.Contains(err.Error(), "the input differs") {
		t.Errorf("with a new machine that sees other words: %v", err)
	}
}

func TestDriverAddress(t *testing.T) {
	master, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	url := "spark://" + master.Addr().String()
	if addr, err := DriverAddress(t.Context(), url); addr != "127.0.0.1" || err != nil {
		t.Errorf("got %q and %v", addr, err)
	}
	must(t, master.Close())
	for url, want := range map[string]string{url: "cannot reach the Spark master", "yarn": "standalone master"} {
		if _, err := DriverAddress(t.Context(), url); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", url, err, want)
		}
	}
}
