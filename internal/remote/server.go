package remote

import (
	"context"
	"errors"
	"io"
	"net/rpc"
	"sync"

	"github.com/shufflebench/shufflebench/internal/message"
	"github.com/shufflebench/shufflebench/shuffle"
)

// ErrAbandoned says that a worker's connection ended before its job did.
var ErrAbandoned = errors.New("the driver went away before the job ended")

// Serve runs a worker for the driver at the other end, until the connection or
// the context ends. It then stops the worker's tasks and closes both. Closing
// the connection must interrupt a Read, or the context cannot end Serve.
func Serve(ctx context.Context, conn io.ReadWriteCloser, w message.Worker) error {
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
	worker message.Worker
	ctx    context.Context
	cancel context.CancelFunc

	// Tasks hold the lock for reading, so that Close cannot free memory that one is using.
	mu     sync.RWMutex
	closed bool
}

func (s *service) do(lock sync.Locker, r *reply, call func() error) error {
	lock.Lock()
	defer lock.Unlock()
	if s.closed {
		return errors.New("the worker is closed")
	}
	r.Failure = failureOf(call())
	return nil
}

func (s *service) Open(setup message.Setup, r *reply) error {
	return s.do(&s.mu, r, func() (err error) {
		r.Addr, err = s.worker.Open(s.ctx, setup)
		return err
	})
}

func (s *service) Sample(task message.SampleTask, r *reply) error {
	return s.do(s.mu.RLocker(), r, func() (err error) {
		r.Sample, err = s.worker.Sample(s.ctx, task)
		return err
	})
}

func (s *service) Start(launch message.Launch, r *reply) error {
	return s.do(&s.mu, r, func() error { return s.worker.Start(s.ctx, launch) })
}

func (s *service) Map(task shuffle.MapTask, r *reply) error {
	return s.do(s.mu.RLocker(), r, func() (err error) {
		r.Status, err = s.worker.Map(s.ctx, task)
		return err
	})
}

func (s *service) Publish(statuses []shuffle.MapStatus, r *reply) error {
	return s.do(s.mu.RLocker(), r, func() error { return s.worker.Publish(s.ctx, statuses) })
}

func (s *service) Reduce(task shuffle.ReduceTask, r *reply) error {
	return s.do(s.mu.RLocker(), r, func() (err error) {
		r.Reduced, err = s.worker.Reduce(s.ctx, task)
		return err
	})
}

func (s *service) Cancel(nothing, *reply) error {
	s.cancel()
	return nil
}

func (s *service) Close(_ nothing, r *reply) error {
	s.cancel()
	return s.do(&s.mu, r, func() (err error) {
		s.closed = true
		r.Counts, err = s.worker.Close()
		return err
	})
}
