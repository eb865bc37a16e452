// Package blocking is the server and the connection pool of the fetchers that
// have one request at a time on a connection.
//
// [Start] serves a host's store and returns a [Node]. Take a [Conn] from it with
// [Node.Get], call [Conn.Ask], read the whole reply, and give the connection back
// with [Conn.Release], which closes one whose reply failed or was abandoned.
package blocking

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"net"
	"sync"
	"time"

	"github.com/shufflebench/shufflebench/impls/internal/wire"
	"github.com/shufflebench/shufflebench/internal/transport"
	"github.com/shufflebench/shufflebench/shuffle/part"
)

// A Node is one executor's server and pool. The pool dials only when it has no
// idle connection to the peer, so it never has more than were once in use at the
// same time. It sets no other limit, or a stalled fetch could hold up another.
type Node struct {
	Host part.Host
	// Timeout is how long a dial, a read or a write may take.
	Timeout time.Duration

	service string
	maxIdle int
	group   *transport.Group

	mu   sync.Mutex
	idle map[int][]*Conn // by peer
}

// Start serves the host's store, and keeps up to maxIdle connections to each peer.
func Start(host part.Host, service string, maxIdle int) *Node {
	n := &Node{
		Host: host, Timeout: cmp.Or(host.PeerTimeout, wire.DefaultTimeout),
		service: service, maxIdle: maxIdle, group: transport.NewGroup(), idle: map[int][]*Conn{},
	}
	n.group.Serve(host.Network.Listen(service), n.serve)
	return n
}

// serve ends at any error; the client sees the connection close, and reports that.
func (n *Node) serve(conn net.Conn) {
	session, sender := wire.NewSession(n.Host.Store), wire.NewSender(conn)
	buf := make([]byte, readAhead)
	for {
		size, err := conn.Read(buf)
		if err != nil || session.Receive(buf[:size]) != nil || sender.Drain(session, wire.MaxData) != nil {
			return
		}
	}
}

// Idle returns a connection to a peer, or nil if that would take a dial. The
// connection breaks if the context ends before it is given back.
func (n *Node) Idle(ctx context.Context, peer int) *Conn {
	n.mu.Lock()
	defer n.mu.Unlock()
	idle := n.idle[peer]
	if len(idle) == 0 {
		return nil
	}
	n.idle[peer] = idle[:len(idle)-1]
	return idle[len(idle)-1].lend(ctx)
}

// Get is like Idle, but dials if it must.
func (n *Node) Get(ctx context.Context, peer int) (*Conn, error) {
	if c := n.Idle(ctx, peer); c != nil {
		return c, nil
	}
	if n.group.Context().Err() != nil {
		return nil, net.ErrClosed
	}
	dialCtx, cancel := context.WithTimeout(ctx, n.Timeout)
	defer cancel()
	conn, err := n.Host.Network.Dial(dialCtx, peer, n.service)
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, wire.TimeoutError(n.Timeout)
	}
	if err != nil {
		return nil, err
	}
	c := &Conn{node: n, peer: peer, socket: timedConn{conn, n.Timeout}, close: transport.CloseWith(n.group.Context(), conn)}
	c.reader = bufio.NewReaderSize(c.socket, readAhead)
	return c.lend(ctx), nil
}

// CloseIdle closes the idle connections to a peer. Call it before a retry, since
// what broke one connection may have broken them all.
func (n *Node) CloseIdle(peer int) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, c := range n.idle[peer] {
		c.close()
	}
	delete(n.idle, peer)
}

// Close stops the server, closes the idle connections, and breaks those in use.
func (n *Node) Close() error {
	n.group.Close()
	for peer := range n.Host.Job.Executors {
		n.CloseIdle(peer)
	}
	return nil
}
