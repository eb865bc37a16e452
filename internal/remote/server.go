package remote

import (
	"context"
	"errors"
	"io"
	"net/rpc"
	"sync"

	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/engine"
)

// ErrAbandoned says that a worker's connection ended before its job did.
var ErrAbandoned = errors.New("the driver went away before the job ended")

// Serve runs a worker for the driver at the other end, until the connection or
// the context ends. It then stops the worker's tasks and closes both. Closing
// the connection must interrupt a Read, or the context cannot end Serve.
func Serve(ctx context.Context, conn io.ReadWriteCloser, w engine.Worker) error {
	s := &service{worker: w}
	s.ctx, s.cancel = context.WithCancel(ctx)
	defer s.cancel()
	server := rpc.NewServer()
	if err := server.RegisterName("Worker", s); err != nil {
		return errors.Join(err, conn.Close())
	}
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })() // ServeConn then ends
	server.ServeConn(watched{conn, s.cancel})
	if s.closed {
		return nil
	}
	_, err := w.Close()
	if ctx.Err() != nil {
		return errors.Join(ctx.Err(), err)
	}
	return errors.Join(ErrAbandoned, err)
}

// A watched connection stops the tasks when it ends, since ServeConn waits for them.
type watched struct {
	io.ReadWriteCloser
	ended func()
}

func (c watched) Read(p []byte) (int, error) {
	n, err := c.ReadWriteCloser.Read(p)
	if err != nil {
		c.ended()
	}
	return n, err
}

type service struct {
	worker engine.Worker
	ctx    context.Context
	cancel context.CancelFunc

	// Tasks hold the lock for reading, so that Close cannot free memory that one is using.
	mu     sync.RWMutex
	closed bool
}

func answer[T any](s *service, lock sync.Locker, r *reply[T], call func() (T, error)) error {
	lock.Lock()
	defer lock.Unlock()
	if s.closed {
		return errors.New("the worker is closed")
	}
	result, err := call()
	*r = reply[T]{result, failureOf(err)}
	return nil
}

func (s *service) Open(setup engine.Setup, r *reply[string]) error {
	return answer(s, &s.mu, r, func() (string, error) { return s.worker.Open(s.ctx, setup) })
}

func (s *service) Sample(task engine.SampleTask, r *reply[engine.KeySample]) error {
	return answer(s, s.mu.RLocker(), r, func() (engine.KeySample, error) { return s.worker.Sample(s.ctx, task) })
}

func (s *service) Start(launch engine.Launch, r *reply[nothing]) error {
	return answer(s, &s.mu, r, func() (nothing, error) { return nothing{}, s.worker.Start(s.ctx, launch) })
}

func (s *service) Map(task shuffle.MapTask, r *reply[shuffle.MapStatus]) error {
	return answer(s, s.mu.RLocker(), r, func() (shuffle.MapStatus, error) { return s.worker.Map(s.ctx, task) })
}

func (s *service) Publish(statuses []shuffle.MapStatus, r *reply[nothing]) error {
	return answer(s, s.mu.RLocker(), r, func() (nothing, error) { return nothing{}, s.worker.Publish(s.ctx, statuses) })
}

func (s *service) Reduce(task shuffle.ReduceTask, r *reply[engine.Reduced]) error {
	return answer(s, s.mu.RLocker(), r, func() (engine.Reduced, error) { return s.worker.Reduce(s.ctx, task) })
}

func (s *service) Cancel(nothing, *nothing) error {
	s.cancel()
	return nil
}

func (s *service) Close(_ nothing, r *reply[engine.Metrics]) error {
	s.cancel()
	return answer(s, &s.mu, r, func() (engine.Metrics, error) {
		s.closed = true
		return s.worker.Close()
	})
}
