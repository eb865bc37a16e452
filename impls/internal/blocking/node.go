// Package blocking is the server and the connection pool of the fetchers that
// have one request at a time on a connection.
//
// [Start] serves a host's store and returns a [Node]. Take a [Conn] from it with
// [Node.Get], call [Conn.Ask], read the whole reply, and give the connection back
// with [Conn.Release], which closes one whose reply failed or was abandoned.
package blocking

import (
	"context"
	"errors"
	"net"
	"sync"
	"time"

	"github.com/shufflebench/shufflebench/impls/internal/wire"
	"github.com/shufflebench/shufflebench/shuffle/part"
)

// A Node is one executor's server and pool. The pool dials only when it has no
// idle connection to the peer, so it never has more than were once in use at the
// same time. It makes nobody wait, or a stalled fetch could hold up another.
type Node struct {
	host    part.Host
	service string
	timeout time.Duration
	maxIdle int
	group   *wire.Group

	mu   sync.Mutex
	idle map[int][]*Conn
	all  map[*Conn]struct{} // nil once closed
}

// Start serves the host's store, and keeps up to maxIdle connections to each peer.
func Start(host part.Host, service string, timeout time.Duration, maxIdle int) *Node {
	n := &Node{
		host: host, service: service, timeout: timeout, maxIdle: maxIdle,
		group: wire.NewGroup(), idle: map[int][]*Conn{}, all: map[*Conn]struct{}{},
	}
	n.group.Serve(host.Network.Listen(service), n.serve)
	return n
}

// serve ends at any error; the client sees the connection close, and reports that.
func (n *Node) serve(conn net.Conn) {
	session, sender := wire.NewSession(n.host.Store), wire.NewSender(conn)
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
	dialCtx, cancel := context.WithTimeout(ctx, n.timeout)
	defer cancel()
	conn, err := n.host.Network.Dial(dialCtx, peer, n.service)
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, wire.Quiet(n.timeout)
	}
	if err != nil {
		return nil, err
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.all == nil {
		return nil, errors.Join(net.ErrClosed, conn.Close())
	}
	c := newConn(n, peer, conn)
	n.all[c] = struct{}{}
	return c.lend(ctx), nil
}

// Distrust closes the idle connections to a peer: what broke one may have broken all.
func (n *Node) Distrust(peer int) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, c := range n.idle[peer] {
		n.close(c)
	}
	delete(n.idle, peer)
}

func (n *Node) takeBack(c *Conn, reusable bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if reusable && n.all != nil && len(n.idle[c.peer]) < n.maxIdle {
		n.idle[c.peer] = append(n.idle[c.peer], c)
	} else {
		n.close(c)
	}
}

func (n *Node) close(c *Conn) {
	c.hangup()
	delete(n.all, c)
}

// Close stops the server and closes every connection, lent or idle.
func (n *Node) Close() error {
	n.group.Close()
	n.mu.Lock()
	defer n.mu.Unlock()
	for c := range n.all {
		c.hangup()
	}
	n.all = nil
	clear(n.idle)
	return nil
}
