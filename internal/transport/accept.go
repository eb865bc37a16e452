package transport

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"slices"
	"time"
)

const (
	// maxUnverified bounds the callers that have not yet sent a valid hello. One
	// more pushes out the oldest, so silent callers cannot keep a peer out.
	maxUnverified = 256
	acceptPause   = 10 * time.Millisecond
)

// Listen implements [shuffle.Network]. It takes over from an earlier listener
// for the same service.
func (e *Endpoint) Listen(name string) net.Listener {
	s := &service{Listener: e.listener, conns: make(chan net.Conn)}
	s.ctx, s.cancel = context.WithCancel(e.group.ctx)
	e.mu.Lock()
	defer e.mu.Unlock()
	if earlier := e.services[name]; earlier != nil {
		earlier.cancel()
	}
	e.services[name] = s
	return s
}

func (e *Endpoint) accept() {
	for {
		conn, err := e.listener.Accept()
		if err != nil {
			// The usual cause is a lack of descriptors, which unverified callers may be holding.
			e.closeUnverified(0)
			if errors.Is(err, net.ErrClosed) || !sleep(e.group.ctx, acceptPause) {
				return
			}
			continue
		}
		conn = e.secure(conn, tls.Server)
		e.closeUnverified(maxUnverified - 1)
		e.mu.Lock()
		e.unverified = append(e.unverified, conn)
		e.mu.Unlock()
		e.group.Go(func() { e.admit(conn) })
	}
}

// closeUnverified closes the oldest callers that have sent no hello, until keep are left.
func (e *Endpoint) closeUnverified(keep int) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for len(e.unverified) > keep {
		_ = e.unverified[0].Close()
		e.unverified = slices.Delete(e.unverified, 0, 1)
	}
}

// admit hands a caller to its service, or closes the connection. A caller that
// is turned away is no fault of the job's, so nothing is reported.
func (e *Endpoint) admit(conn net.Conn) {
	ctx, cancel := context.WithTimeout(e.group.ctx, handshakeTimeout)
	defer cancel()
	var wanted *service
	var from int
	err := runHandshake(ctx, conn, func() error {
		hello, err := readHello(conn, e.config.Secret)
		r := hello.route()
		e.mu.Lock()
		e.unverified = slices.DeleteFunc(e.unverified, func(c net.Conn) bool { return c == conn })
		wanted, from = e.services[r.service], r.from
		e.mu.Unlock()
		if err != nil {
			return err
		}
		return answer(conn, e.config.Secret, hello, r.to == e.config.ID && wanted != nil && wanted.ctx.Err() == nil)
	})
	if err != nil {
		return
	}
	linked, err := e.withLink(conn, from)
	if err != nil {
		return
	}
	select {
	case wanted.conns <- linked:
	case <-wanted.ctx.Done():
		_ = linked.Close()
	}
}

// A service is the listener for one name.
type service struct {
	net.Listener // the endpoint's, for its address
	conns        chan net.Conn
	ctx          context.Context
	cancel       context.CancelFunc
}

func (s *service) Accept() (net.Conn, error) {
	select {
	case conn := <-s.conns:
		return conn, nil
	case <-s.ctx.Done():
		return nil, net.ErrClosed
	}
}

func (s *service) Close() error {
	s.cancel()
	return nil
}
