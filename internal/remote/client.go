package remote

import (
	"context"
	"fmt"
	"io"
	"net/rpc"
	"time"

	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/engine"
)

// cancelGrace is how long a worker has to stop its tasks before its connection is closed.
const cancelGrace = 10 * time.Second

// Connect returns the worker that is served at the other end. Its Close closes
// the connection. Cancelling any call cancels the worker's whole job.
func Connect(conn io.ReadWriteCloser) engine.Worker { return client{rpc.NewClient(conn)} }

type client struct{ rpc *rpc.Client }

func call[T any](ctx context.Context, c client, method string, args any) (T, error) {
	answered := make(chan struct{})
	defer close(answered)
	defer context.AfterFunc(ctx, func() {
		// A connection that fails here also fails the call, which reports it.
		defer time.AfterFunc(cancelGrace, func() { _ = c.rpc.Close() }).Stop()
		c.rpc.Go("Worker.Cancel", nothing{}, new(nothing), nil)
		<-answered
	})()
	var r reply[T]
	if err := c.rpc.Call("Worker."+method, args, &r); err != nil {
		return r.Result, engine.Permanent(fmt.Errorf("lost the connection to a worker: %w", err))
	}
	if r.Failure != nil {
		return r.Result, r.Failure
	}
	return r.Result, nil
}

func (c client) Open(ctx context.Context, setup engine.Setup) (string, error) {
	return call[string](ctx, c, "Open", setup)
}

func (c client) Sample(ctx context.Context, task engine.SampleTask) (engine.KeySample, error) {
	return call[engine.KeySample](ctx, c, "Sample", task)
}

func (c client) Start(ctx context.Context, launch engine.Launch) error {
	_, err := call[nothing](ctx, c, "Start", launch)
	return err
}

func (c client) Map(ctx context.Context, task shuffle.MapTask) (shuffle.MapStatus, error) {
	status, err := call[shuffle.MapStatus](ctx, c, "Map", task)
	if err == nil {
		status.Blocks, err = shuffle.ParseIndex(status.Blocks)
	}
	return status, err
}

func (c client) Publish(ctx context.Context, statuses []shuffle.MapStatus) error {
	_, err := call[nothing](ctx, c, "Publish", statuses)
	return err
}

func (c client) Reduce(ctx context.Context, task shuffle.ReduceTask) (engine.Reduced, error) {
	return call[engine.Reduced](ctx, c, "Reduce", task)
}

func (c client) Close() (engine.Metrics, error) {
	defer c.rpc.Close() //nolint:errcheck // the worker has answered, or the call's error says why not
	return call[engine.Metrics](context.Background(), c, "Close", nothing{})
}
