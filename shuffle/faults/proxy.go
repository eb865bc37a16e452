package faults

import (
	"context"
	"errors"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/shufflebench/shufflebench/internal/transport"
)

// A Blow is a Reset, Stall or Corrupt at one byte of a piece of traffic. The
// bytes before it pass.
type Blow struct {
	Kind Kind
	At   int
}

// Proxy wraps an [engine.Config.Listen], which may be nil, in a relay. Both ends
// keep real sockets, so every fetcher works as it always does. The relay asks
// strike, from several goroutines, about the bytes that it is about to pass on in
// either direction. It stops when the listener is closed.
func Proxy(listen func() (net.Listener, error), strike func(size int) (Blow, bool)) func() (net.Listener, error) {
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
		p := &proxy{Listener: back, front: front, strike: strike}
		p.ctx, p.cancel = context.WithCancel(context.Background())
		p.running.Go(p.accept)
		return p, nil
	}
}

// A proxy is a listener whose callers come through another.
type proxy struct {
	net.Listener
	front   net.Listener
	strike  func(int) (Blow, bool)
	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup
}

func (p *proxy) Addr() net.Addr { return p.front.Addr() }

func (p *proxy) Close() error {
	p.cancel()
	err := errors.Join(p.front.Close(), p.Listener.Close())
	p.running.Wait()
	return err
}

func (p *proxy) accept() {
	for p.ctx.Err() == nil {
		caller, err := p.front.Accept()
		if err == nil {
			p.running.Go(func() { p.relay(caller) })
		} else if p.ctx.Err() == nil {
			time.Sleep(10 * time.Millisecond) // for descriptors to come free
		}
	}
}

// relay ends both connections when either ends.
func (p *proxy) relay(caller net.Conn) {
	server, err := transport.DialTCP(p.ctx, p.Listener.Addr().String())
	if err != nil {
		abort(caller)
		return
	}
	ctx, cancel := context.WithCancel(p.ctx)
	defer cancel()
	var stalled atomic.Bool
	p.running.Go(func() { p.pass(caller, server, &stalled); cancel() })
	p.running.Go(func() { p.pass(server, caller, &stalled); cancel() })
	<-ctx.Done()
	abort(caller)
	abort(server)
}

// abort closes with a reset, which also leaves no port waiting.
func abort(conn net.Conn) {
	if tcp, ok := conn.(*net.TCPConn); ok {
		_ = tcp.SetLinger(0)
	}
	_ = conn.Close()
}

const passSize = 64 << 10

var buffers = sync.Pool{New: func() any { return new([passSize]byte) }}

// pass goes on reading a stalled connection, to learn when it is given up.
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
			blow, struck := p.strike(size)
			switch {
			case struck && blow.Kind == Corrupt:
				rest[blow.At] ^= 1 << (size % 8)
				size = blow.At + 1
			case struck:
				size = blow.At
			}
			if _, err := to.Write(rest[:size]); err != nil || struck && blow.Kind == Reset {
				return
			}
			if rest = rest[size:]; struck && blow.Kind == Stall {
				stalled.Store(true)
			}
		}
	}
}
