package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"github.com/shufflebench/shufflebench/harness"
	"github.com/shufflebench/shufflebench/harness/internal/measure/worker"
	"github.com/shufflebench/shufflebench/harness/internal/peer/spark"
	"github.com/shufflebench/shufflebench/harness/internal/proc"
	"github.com/shufflebench/shufflebench/internal/dataset"
	"github.com/shufflebench/shufflebench/internal/remote"
	"github.com/shufflebench/shufflebench/internal/transport"
	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/engine"
	"github.com/shufflebench/shufflebench/workloads"
)

// ExecutorCommand is the hidden command of bench that calls [Serve].
const ExecutorCommand = "_executor"

// stopGrace is how long an executor waits for cancelled work before it exits.
const stopGrace = 2 * time.Second

// Serve is one executor, in a task of a [spark.Stage]. It takes over the
// process, and returns once in closes or the driver disconnects, even if the work
// will not stop. That is no error here: Spark or the driver reports the reason.
func Serve(ctx context.Context, catalog harness.Catalog, in io.Reader, out io.Writer) error {
	e := &executor{catalog: catalog, out: out}
	err := receive(in, &e.task)
	if err == nil {
		err = json.Unmarshal(e.task.Input, &e.launch)
	}
	if err != nil {
		return fmt.Errorf("%s is for bench run --spark to start: %w", ExecutorCommand, err)
	}
	ctx, e.stop = context.WithCancel(ctx)
	defer e.stop()
	if err := proc.WhileStdinOpen(ctx, in, stopGrace, e.run); !errors.Is(err, proc.ErrAbandoned) {
		return err
	}
	return nil
}

type executor struct {
	catalog harness.Catalog
	task    spark.TaskInfo
	launch  launchConfig
	out     io.Writer
	stop    context.CancelFunc
}

func (e *executor) run(ctx context.Context) (err error) {
	w, err := workloads.Find(e.catalog.Workloads, e.launch.Case.Workload)
	if err != nil {
		return err
	}
	dialled, err := e.dial(ctx)
	if err != nil {
		return fmt.Errorf("it cannot reach the driver at %s; set spark.driver.host with --spark-conf: %w", e.launch.Driver, err)
	}
	defer transport.CloseWith(ctx, dialled)()
	fmt.Fprintln(e.out, spark.Started)

	conn := readAhead(dialled, e.stop)
	defer conn.Close() //nolint:errcheck // closing a pipe cannot fail
	defer func() {
		if ctx.Err() != nil {
			err = nil
		}
	}()
	parts := cache{e.task.Cache, e.launch.Case}
	var assigned assignment
	if err := send(conn, registration{e.task.Task, e.task.Attempt, e.task.Host, parts.cached()}); err != nil {
		return err
	}
	if err := receive(conn, &assigned); err != nil {
		return err
	}
	var report inputReport
	part, err := parts.get(ctx, w, assigned.Executor)
	if err == nil {
		report = inputReport{Whole: part.Whole, InputBytes: part.Splits.Bytes}
	} else {
		report.Error = err.Error()
	}
	if err := send(conn, report); err != nil {
		return err
	}
	if !assigned.RunJob || report.Error != "" {
		<-ctx.Done() // exiting could end the stage before the driver has read the report
		return nil
	}
	return e.work(ctx, conn, part)
}

func (e *executor) dial(ctx context.Context) (net.Conn, error) {
	endpoint, err := transport.Listen(transport.Config{Secret: e.launch.Secret, Security: shuffle.TLS})
	if err != nil {
		return nil, err
	}
	defer endpoint.Close() //nolint:errcheck // it only dials
	endpoint.SetPeers([]string{e.launch.Driver})
	return endpoint.Dial(ctx, 0, driverService)
}

func (e *executor) work(ctx context.Context, conn io.ReadWriteCloser, part *dataset.Part) error {
	c := e.launch.Case.Scaled(part.Whole.Share)
	r, err := worker.Resolve(e.catalog, c)
	if err != nil {
		return err
	}
	inputs, closeInputs, err := part.Open()
	if err != nil {
		return err
	}
	defer closeInputs()

	config := r.Config
	config.Dir, config.OwnProcess, config.Security = e.task.Scratch, true, shuffle.TLS
	if e.launch.PlainText {
		config.Security = shuffle.PlainText
	}
	config.Listen = func() (net.Listener, error) { return net.Listen("tcp", net.JoinHostPort(e.task.Host, "0")) }
	c.Cores, c.Memory = coresOfEach(c), c.Memory/int64(c.Executors)
	worker.FitRuntime(c)
	meter := new(worker.Meter)
	config.FS = meter
	impl, config, _ := r.Faults.Inject(r.Impl, config)
	return remote.Serve(ctx, conn, &meteredWorker{engine.NewWorker(impl, config, inputs, part.Whole.Checker(c.Reducers)), meter, e.out})
}

func coresOfEach(c harness.Case) int { return (c.Cores + c.Executors - 1) / c.Executors }

// A meteredWorker prints what the process used between Open and Close.
type meteredWorker struct {
	engine.Worker
	meter *worker.Meter
	out   io.Writer
}

func (r *meteredWorker) Open(ctx context.Context, setup engine.Setup) (string, error) {
	r.meter.Start()
	return r.Worker.Open(ctx, setup)
}

func (r *meteredWorker) Close() (engine.Metrics, error) {
	counts, err := r.Worker.Close()
	usage, usageErr := r.meter.Usage()
	fmt.Fprintln(r.out) // ends any line that an implementation has printed
	return counts, errors.Join(err, usageErr, send(r.out, usage))
}

// readAhead calls disconnected as soon as the driver closes the connection, even
// while the executor is busy and not reading.
func readAhead(conn net.Conn, disconnected func()) io.ReadWriteCloser {
	r, w := io.Pipe()
	go func() {
		_, err := io.Copy(w, conn)
		disconnected()
		w.CloseWithError(err)
	}()
	return struct {
		*io.PipeReader
		io.Writer
	}{r, conn}
}
