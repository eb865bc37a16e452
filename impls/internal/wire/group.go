package wire

import (
	"context"
	"net"
	"sync"
)

// A Group owns a fetcher's goroutines. Only Close ends it: were the job's
// context to, a cancelled peer could see a broken connection first, and report that.
type Group struct {
	ctx     context.Context
	cancel  context.CancelFunc
	mu      sync.Mutex
	running sync.WaitGroup
}

// NewGroup returns an empty group.
func NewGroup() *Group {
	g := &Group{}
	g.ctx, g.cancel = context.WithCancel(context.Background())
	return g
}

// Context ends when Close is called.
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
				return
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
	g.cancel()
	g.mu.Unlock()
	g.running.Wait()
}

// CloseWith closes c when the context ends. The result, to be called once,
// closes c if that has not happened, and returns when it is closed.
func CloseWith(ctx context.Context, c interface{ Close() error }) func() {
	closeOnce := sync.OnceFunc(func() { _ = c.Close() }) // a socket has nothing to flush
	stop := context.AfterFunc(ctx, closeOnce)
	return func() {
		stop()
		closeOnce()
	}
}
