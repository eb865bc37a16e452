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
	"github.com/shufflebench/shufflebench/harness/internal/measure"
	"github.com/shufflebench/shufflebench/harness/internal/measure/worker"
	"github.com/shufflebench/shufflebench/harness/internal/peer/spark"
	"github.com/shufflebench/shufflebench/internal/dataset"
	"github.com/shufflebench/shufflebench/internal/remote"
	"github.com/shufflebench/shufflebench/internal/transport"
	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/engine"
	"github.com/shufflebench/shufflebench/shuffle/faults"
	"github.com/shufflebench/shufflebench/workloads"
)

// ExecutorCommand is the hidden command of bench that calls [Serve].
const ExecutorCommand = "_executor"

// stopGrace is how long an executor's work has to end once nobody wants it.
const stopGrace = 2 * time.Second

// Serve is one executor, in a task of a [spark.Stage]. It takes over the
// process, and returns once in closes or the driver hangs up, even if the work
// will not stop. That is no error: whoever left has the news.
func Serve(ctx context.Context, catalog harness.Catalog, in io.Reader, out io.Writer) error {
	e := &executor{catalog: catalog, out: out}
	err := receive(in, &e.place)
	if err == nil {
		err = json.Unmarshal(e.place.Input, &e.ticket)
	}
	if err != nil {
		return fmt.Errorf("%s is for bench run --spark to start: %w", ExecutorCommand, err)
	}
	ctx, e.stop = context.WithCancel(ctx)
	defer e.stop()
	go func() {
		_, _ = io.Copy(io.Discard, in) // however it ends, the task is gone
		e.stop()
	}()
	done := make(chan error, 1)
	go func() { done <- e.run(ctx) }()
	select {
	case err = <-done:
	case <-ctx.Done():
		select {
		case err = <-done:
		case <-time.After(stopGrace):
		}
	}
	return err
}

type executor struct {
	catalog harness.Catalog
	place   spark.Place
	ticket  ticket
	out     io.Writer
	stop    context.CancelFunc
}

func (e *executor) run(ctx context.Context) (err error) {
	w, err := workloads.Find(e.catalog.Workloads, e.ticket.Case.Workload)
	if err != nil {
		return err
	}
	dialled, err := e.dial(ctx)
	if err != nil {
		return fmt.Errorf("it cannot reach the driver at %s; set spark.driver.host with --spark-conf: %w", e.ticket.Driver, err)
	}
	defer dialled.Close() //nolint:errcheck // every message has been answered, or has failed
	defer context.AfterFunc(ctx, func() { _ = dialled.Close() })()
	fmt.Fprintln(e.out, spark.Started)

	conn := watch(dialled, e.stop)
	defer conn.Close() //nolint:errcheck // as above
	defer func() {
		if ctx.Err() != nil {
			err = nil
		}
	}()
	parts := cache{e.place.Cache, e.ticket.Case}
	var r role
	if err := send(conn, hello{e.place.Task, e.place.Attempt, e.place.Host, parts.held()}); err != nil {
		return err
	}
	if err := receive(conn, &r); err != nil {
		return err
	}
	var state ready
	part, err := parts.get(ctx, w, r.Executor)
	if err == nil {
		state = ready{Whole: part.Whole, InputBytes: part.Splits.Bytes}
	} else {
		state.Error = err.Error()
	}
	if err := send(conn, state); err != nil {
		return err
	}
	if !r.Job || state.Error != "" {
		<-ctx.Done() // leaving now could end the stage before the driver has read that
		return nil
	}
	return e.work(ctx, conn, w, part)
}

func (e *executor) dial(ctx context.Context) (net.Conn, error) {
	endpoint, err := transport.Listen(transport.Config{Secret: e.ticket.Secret, Security: shuffle.TLS})
	if err != nil {
		return nil, err
	}
	defer endpoint.Close() //nolint:errcheck // nobody calls it
	endpoint.SetPeers([]string{e.ticket.Driver})
	return endpoint.Dial(ctx, 0, driverService)
}

func (e *executor) work(ctx context.Context, conn io.ReadWriteCloser, w workloads.Workload, part *dataset.Part) error {
	c := e.ticket.Case.Scaled(part.Whole.Share)
	impl, err := e.catalog.Lookup(c.Impl)
	if err != nil {
		return err
	}
	inputs, closeInputs, err := part.Open()
	if err != nil {
		return err
	}
	defer closeInputs()

	config := measure.Config(c, w)
	config.Dir, config.OwnProcess, config.Security = e.place.Scratch, true, shuffle.TLS
	if e.ticket.PlainText {
		config.Security = shuffle.PlainText
	}
	config.Listen = func() (net.Listener, error) { return net.Listen("tcp", net.JoinHostPort(e.place.Host, "0")) }
	c.Cores, c.Memory = coresOfEach(c), c.Memory/int64(c.Executors)
	worker.FitRuntime(c)
	meter := worker.NewMeter(&config)
	spec, err := faults.Parse(c.Faults)
	if err != nil {
		return err
	}
	impl, config, _ = spec.Inject(impl, config)
	return remote.Serve(ctx, conn, &reporter{engine.NewWorker(impl, config, inputs, part.Whole.Checker(c.Reducers)), meter, e.out})
}

func coresOfEach(c harness.Case) int { return (c.Cores + c.Executors - 1) / c.Executors }

// A reporter prints what the process used between Open and Close.
type reporter struct {
	engine.Worker
	meter *worker.Meter
	out   io.Writer
}

func (r *reporter) Open(ctx context.Context, setup engine.Setup) (string, error) {
	r.meter.Start()
	return r.Worker.Open(ctx, setup)
}

func (r *reporter) Close() (engine.Counts, error) {
	counts, err := r.Worker.Close()
	usage, usageErr := r.meter.Usage()
	fmt.Fprintln(r.out) // ends any line that an implementation has printed
	return counts, errors.Join(err, usageErr, send(r.out, report{usage}))
}

// watch reads ahead, so that a driver that hangs up is noticed while the
// executor is busy with something else.
func watch(conn net.Conn, hungUp func()) io.ReadWriteCloser {
	r, w := io.Pipe()
	go func() {
		_, err := io.Copy(w, conn)
		hungUp()
		w.CloseWithError(err)
	}()
	return struct {
		*io.PipeReader
		io.Writer
	}{r, conn}
}
