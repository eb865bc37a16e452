package transport

import (
	"context"
	"errors"
	"io"
	"net"
	"sync"
)

// A Group owns the goroutines that serve or dial connections. It takes no context
// and ends only at Close. If cancelling a job closed its connections, a peer could
// report a broken connection in place of the cancellation.
type Group struct {
	ctx     context.Context
	cancel  context.CancelCauseFunc
	mu      sync.Mutex
	running sync.WaitGroup
}

// NewGroup returns an empty group.
func NewGroup() *Group {
	g := &Group{}
	g.ctx, g.cancel = context.WithCancelCause(context.Background())
	return g
}

// Context ends when Close is called, with [net.ErrClosed] as its cause.
func (g *Group) Context() context.Context { return g.ctx }

// Go starts f and returns true, unless the group is closed.
func (g *Group) Go(f func()) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.ctx.Err() != nil {
		return false
	}
	g.running.Go(f)
	return true
}

// Serve calls handle for each connection, on a goroutine of its own. It closes
// the connection when handle returns, or sooner if the group is closed.
func (g *Group) Serve(listener net.Listener, handle func(net.Conn)) {
	g.Go(func() {
		defer CloseWith(g.ctx, listener)()
		for {
			conn, err := listener.Accept()
			if err != nil {
				// The usual cause is a lack of descriptors, which may pass.
				if errors.Is(err, net.ErrClosed) || !sleep(g.ctx, acceptPause) {
					return
				}
				continue
			}
			started := g.Go(func() {
				defer CloseWith(g.ctx, conn)()
				handle(conn)
			})
			if !started {
				_ = conn.Close()
			}
		}
	})
}

// Close ends the context and waits for the goroutines.
func (g *Group) Close() {
	g.mu.Lock()
	g.cancel(net.ErrClosed)
	g.mu.Unlock()
	g.running.Wait()
}

// CloseWith closes c when the context ends. The result closes c if that has not
// yet happened, and returns once it is closed.
func CloseWith(ctx context.Context, c io.Closer) func() {
	closeOnce := sync.OnceFunc(func() { _ = c.Close() }) // a socket has nothing to flush
	stop := context.AfterFunc(ctx, closeOnce)
	return func() {
		stop()
		closeOnce()
	}
}
