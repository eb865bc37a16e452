package remote

import (
	"context"
	"fmt"
	"io"
	"net/rpc"
	"time"

	"github.com/shufflebench/shufflebench/internal/message"
	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/engine"
)

// cancelGrace is how long a worker has to stop its tasks before its connection is closed.
const cancelGrace = 10 * time.Second

// Connect returns the worker that is served at the other end. Its Close closes
// the connection. Cancelling any call cancels the worker's whole job.
func Connect(conn io.ReadWriteCloser) message.Worker { return client{rpc.NewClient(conn)} }

type client struct{ rpc *rpc.Client }

func (c client) call(ctx context.Context, method string, args any) (r reply, err error) {
	answered, cancelled := make(chan struct{}), make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		defer close(cancelled)
		// A connection that fails here also fails the call, which reports it.
		defer time.AfterFunc(cancelGrace, func() { _ = c.rpc.Close() }).Stop()
		c.rpc.Go("Worker.Cancel", nothing{}, new(reply), nil)
		<-answered
	})
	err = c.rpc.Call("Worker."+method, args, &r)
	close(answered)
	if !stop() {
		<-cancelled
	}
	switch {
	case err != nil:
		return reply{}, engine.Permanent(fmt.Errorf("lost the connection to a worker: %w", err))
	case r.Failure != nil:
		return r, r.Failure
	}
	return r, nil
}

func (c client) Open(ctx context.Context, setup message.Setup) (string, error) {
	r, err := c.call(ctx, "Open", setup)
	return r.Addr, err
}

func (c client) Sample(ctx context.Context, task message.SampleTask) (message.KeySample, error) {
	r, err := c.call(ctx, "Sample", task)
	return r.Sample, err
}

func (c client) Start(ctx context.Context, launch message.Launch) error {
	_, err := c.call(ctx, "Start", launch)
	return err
}

func (c client) Map(ctx context.Context, task shuffle.MapTask) (shuffle.MapStatus, error) {
	r, err := c.call(ctx, "Map", task)
	if err == nil {
		r.Status.Blocks, err = shuffle.ParseIndex(r.Status.Blocks)
	}
	return r.Status, err
}

func (c client) Publish(ctx context.Context, statuses []shuffle.MapStatus) error {
	_, err := c.call(ctx, "Publish", statuses)
	return err
}

func (c client) Reduce(ctx context.Context, task shuffle.ReduceTask) (message.Reduced, error) {
	r, err := c.call(ctx, "Reduce", task)
	return r.Reduced, err
}

func (c client) Close() (message.Counts, error) {
	r, err := c.call(context.Background(), "Close", nothing{})
	_ = c.rpc.Close() // the worker has answered, or err says why not
	return r.Counts, err
}
