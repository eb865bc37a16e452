package fetcher_test

import (
	"bytes"
	"context"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/shufflebench/shufflebench/impls/internal/wire"
	"github.com/shufflebench/shufflebench/internal/transport"
)

// The transport's handshake, in each direction.
const handshakeUp, handshakeDown = 124, 49

type fault int

const (
	reset fault = iota
	stall
	flip
)

// A proxy sits on loopback between a client and its servers. It counts what
// really passes, and can spoil a reply.
type proxy struct {
	group                                    *transport.Group
	connections, requests, dataBytes, widest atomic.Int64

	mu     sync.Mutex
	fault  fault
	after  int // bytes of data on a connection
	faults int // left to inject
}

func newProxy(t testing.TB) *proxy {
	p := &proxy{group: transport.NewGroup()}
	t.Cleanup(p.group.Close)
	return p
}

func (p *proxy) inject(f fault, after, times int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.fault, p.after, p.faults = f, after, times
}

// due reports whether a fault falls within the next size bytes, and where.
func (p *proxy) due(passed, size int) (f fault, at int, ok bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if at = p.after - passed; p.faults == 0 || at < 0 || at >= size {
		return 0, 0, false
	}
	p.faults--
	return p.fault, at, true
}

func (p *proxy) dial(ctx context.Context, addr string) (net.Conn, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	p.group.Serve(listener, func(client net.Conn) {
		server, err := net.Dial("tcp", addr)
		if err != nil {
			return
		}
		defer transport.CloseWith(p.group.Context(), server)()
		p.connections.Add(1)
		p.group.Go(func() { p.down(client, server) })
		p.up(server, client)
	})
	return new(net.Dialer).DialContext(ctx, "tcp", listener.Addr().String())
}

func (p *proxy) up(server io.Writer, client io.Reader) {
	tapped := io.TeeReader(client, server)
	_, _ = io.CopyN(io.Discard, tapped, handshakeUp)
	for {
		h, _, err := readMessage(tapped)
		if err != nil {
			return
		}
		if h.Kind == wire.KindRequest {
			p.requests.Add(1)
		}
	}
}

func (p *proxy) down(client net.Conn, server io.Reader) {
	_, _ = io.CopyN(struct{ io.Writer }{client}, server, handshakeDown)
	for passed := 0; ; {
		h, message, err := readMessage(server)
		if err != nil {
			_ = client.Close()
			return
		}
		p.dataBytes.Add(int64(h.Size))
		if int64(h.Size) > p.widest.Load() {
			p.widest.Store(int64(h.Size))
		}
		f, at, ok := p.due(passed, h.Size)
		passed += h.Size
		if ok && f != flip {
			_, _ = client.Write(message[:wire.HeaderSize+at])
			if f == reset {
				_ = client.Close()
			}
			return
		}
		if ok {
			message[wire.HeaderSize+at] ^= 1
		}
		_, _ = client.Write(message)
	}
}

func readMessage(r io.Reader) (wire.Header, []byte, error) {
	var message bytes.Buffer
	if _, err := io.CopyN(&message, r, wire.HeaderSize); err != nil {
		return wire.Header{}, nil, err
	}
	h, err := wire.ParseHeader(message.Bytes())
	if err == nil && h.Kind != wire.KindCredit {
		_, err = io.CopyN(&message, r, int64(h.Size))
	}
	return h, message.Bytes(), err
}
