// Package transport connects the executors of one job.
//
// Make one secret with [NewSecret], and give it to [Listen] once for each
// executor. Pass every [Endpoint.Addr] to every [Endpoint.SetPeers]. An
// [Endpoint] is then its executor's [shuffle.Network]: it has one TCP listener,
// and hands each caller that proves the secret to the service that it names.
//
// Off loopback, connections are under TLS 1.3 by default: see [shuffle.Security].
// A [Link] adds delay and limits bandwidth between executors. A service runs its
// goroutines in a [Group].
package transport

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/shufflebench/shufflebench/shuffle"
)

// A Config describes one executor's endpoint.
type Config struct {
	// ID is the executor's number, and its place in the list of peers.
	ID       int
	Secret   []byte
	Security shuffle.Security
	// Counters, if set, count the connections dialled.
	Counters *shuffle.Counters
	// Link must be the same on all endpoints.
	Link Link
	// Listen and Dial replace TCP on loopback.
	Listen func() (net.Listener, error)
	Dial   func(ctx context.Context, addr string) (net.Conn, error)
}

// An Endpoint is one executor's listener and dialler. The connections that it
// returns are the caller's to close.
type Endpoint struct {
	config   Config
	listener net.Listener
	tls      *tls.Config // nil in plain text
	group    *Group

	mu         sync.Mutex
	peers      []string
	services   map[string]*service
	unverified []net.Conn // callers yet to say hello, oldest first
	pacers     map[int]*pacer
}

var _ shuffle.Network = (*Endpoint)(nil)

// Listen starts an endpoint.
func Listen(config Config) (*Endpoint, error) {
	if len(config.Secret) < minSecretSize {
		return nil, fmt.Errorf("the job's secret has %d bytes and needs at least %d: use NewSecret", len(config.Secret), minSecretSize)
	}
	if config.Listen == nil {
		config.Listen = ListenLoopback
	}
	if config.Dial == nil {
		config.Dial = DialTCP
	}
	listener, err := config.Listen()
	if err != nil {
		return nil, fmt.Errorf("executor %d cannot listen: %w", config.ID, err)
	}
	e := &Endpoint{config: config, listener: listener, group: NewGroup(), services: map[string]*service{}, pacers: map[int]*pacer{}}
	if encrypts(config.Security, listener.Addr()) {
		if e.tls, err = jobTLS(config.Secret); err != nil {
			return nil, errors.Join(err, listener.Close())
		}
	}
	e.group.Go(e.accept)
	return e, nil
}

// Addr is where peers reach the endpoint.
func (e *Endpoint) Addr() string { return e.listener.Addr().String() }

// SetPeers gives the addresses of all executors, in order of ID.
func (e *Endpoint) SetPeers(addrs []string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.peers = slices.Clone(addrs)
}

// Dial implements [shuffle.Network].
func (e *Endpoint) Dial(ctx context.Context, executor int, service string) (net.Conn, error) {
	conn, err := e.dial(ctx, executor, service)
	if err != nil {
		if ctx.Err() != nil {
			err = ctx.Err()
		}
		return nil, fmt.Errorf("connect to %q on executor %d: %w", service, executor, err)
	}
	return conn, nil
}

func (e *Endpoint) dial(ctx context.Context, executor int, service string) (net.Conn, error) {
	e.mu.Lock()
	peers := e.peers
	e.mu.Unlock()
	switch {
	case e.group.ctx.Err() != nil:
		return nil, net.ErrClosed
	case executor < 0 || executor >= len(peers):
		return nil, fmt.Errorf("only %d executors are known", len(peers))
	case len(service) > maxServiceName:
		return nil, fmt.Errorf("a service's name may have at most %d bytes", maxServiceName)
	}
	// TCP's handshake and ours do not pass through the link's relay, so wait a round trip for each.
	delay := 2 * e.config.Link.RTT
	ctx, cancel := context.WithTimeout(ctx, delay+handshakeTimeout)
	defer cancel()
	defer context.AfterFunc(e.group.ctx, cancel)()
	if !sleep(ctx, delay) {
		return nil, ctx.Err()
	}
	conn, err := e.config.Dial(ctx, peers[executor])
	if err != nil {
		return nil, err
	}
	if e.config.Counters != nil {
		e.config.Counters.Connections.Add(1)
	}
	conn = e.secure(conn, tls.Client)
	err = runHandshake(ctx, conn, func() error {
		return call(conn, e.config.Secret, route{from: e.config.ID, to: executor, service: service})
	})
	if err != nil {
		return nil, err
	}
	return e.withLink(conn, executor)
}

// Close stops the listener, its services and the link's relays.
func (e *Endpoint) Close() error {
	err := e.listener.Close()
	e.group.Close()
	if errors.Is(err, net.ErrClosed) {
		return nil
	}
	return err
}

// runHandshake runs a handshake, and closes conn if that fails or the context ends first.
func runHandshake(ctx context.Context, conn net.Conn, handshake func() error) error {
	stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
	err := handshake()
	if !stop() {
		err = ctx.Err()
	}
	if err != nil {
		_ = conn.Close()
	}
	return err
}

// sleep reports whether the time passed before the context ended.
func sleep(ctx context.Context, d time.Duration) bool {
	if d <= 0 {
		return ctx.Err() == nil
	}
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
