package intercept

import (
	"errors"
	"net"
	"sync"
	"sync/atomic"

	"github.com/shufflebench/shufflebench/internal/transport"
)

// A Kind is what a [Fault] does to a connection.
type Kind int

const (
	// Reset ends the connection with a TCP reset.
	Reset Kind = iota
	// Stall leaves the connection open, and passes nothing more.
	Stall
	// Corrupt flips one bit.
	Corrupt
)

// A Fault falls at one byte of a read from a connection. The bytes before it pass.
type Fault struct {
	Kind Kind
	At   int
}

// Proxy wraps an [engine.Config.Listen], which may be nil, in a relay. Both ends
// keep real sockets, so every fetcher works as it always does. Before the relay
// passes on size bytes, in either direction, it asks inject whether a fault falls
// among them. It does so from several goroutines, until the listener is closed.
func Proxy(listen func() (net.Listener, error), inject func(size int) (Fault, bool)) func() (net.Listener, error) {
	if listen == nil {
		listen = transport.ListenLoopback
	}
	return func() (net.Listener, error) {
		front, err := listen()
		if err != nil {
			return nil, err
		}
		back, err := transport.ListenLoopback()
		if err != nil {
			return nil, errors.Join(err, front.Close())
		}
		p := &proxy{Listener: back, front: front.Addr(), inject: inject, group: transport.NewGroup()}
		p.group.Serve(front, p.relay)
		return p, nil
	}
}

// A proxy is a listener that callers reach through a second one, at front.
type proxy struct {
	net.Listener
	front  net.Addr
	inject func(int) (Fault, bool)
	group  *transport.Group
}

func (p *proxy) Addr() net.Addr { return p.front }

func (p *proxy) Close() error {
	p.group.Close()
	return p.Listener.Close()
}

// relay ends both connections when either ends.
func (p *proxy) relay(caller net.Conn) {
	resetOnClose(caller)
	server, err := transport.DialTCP(p.group.Context(), p.Listener.Addr().String())
	if err != nil {
		return
	}
	resetOnClose(server)
	defer transport.CloseWith(p.group.Context(), server)()
	var stalled atomic.Bool
	p.group.Go(func() {
		p.pass(caller, server, &stalled)
		_, _ = caller.Close(), server.Close()
	})
	p.pass(server, caller, &stalled)
}

// resetOnClose also keeps the connection's port out of TIME_WAIT.
func resetOnClose(conn net.Conn) {
	if tcp, ok := conn.(*net.TCPConn); ok {
		_ = tcp.SetLinger(0)
	}
}

const passSize = 64 << 10

var buffers = sync.Pool{New: func() any { return new([passSize]byte) }}

// pass copies one direction. It goes on reading a stalled connection, to notice when it is closed.
func (p *proxy) pass(to, from net.Conn, stalled *atomic.Bool) {
	buf := buffers.Get().(*[passSize]byte)
	defer buffers.Put(buf)
	for {
		n, err := from.Read(buf[:])
		if err != nil {
			return
		}
		for rest := buf[:n]; len(rest) > 0 && !stalled.Load(); {
			size := len(rest)
			fault, injected := p.inject(size)
			switch {
			case injected && fault.Kind == Corrupt:
				rest[fault.At] ^= 1 << (size % 8)
				size = fault.At + 1
			case injected:
				size = fault.At
			}
			if _, err := to.Write(rest[:size]); err != nil || injected && fault.Kind == Reset {
				return
			}
			if rest = rest[size:]; injected && fault.Kind == Stall {
				stalled.Store(true)
			}
		}
	}
}
