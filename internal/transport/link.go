package transport

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sync/semaphore"
)

// A Link is the delay and bandwidth between each pair of executors. The
// connections of a pair share the bandwidth, each direction on its own. A zero
// field sets no limit.
type Link struct {
	RTT            time.Duration
	BytesPerSecond int64
}

const (
	minPacket, maxPacket = 1 << 10, 64 << 10
	// lookahead is how far ahead a sender may reserve the link, so that a late timer
	// does not leave it idle.
	lookahead = 10 * time.Millisecond
	// maxInFlight bounds one direction of a connection that has only a delay.
	maxInFlight = 64 << 20
	socketSize  = 256 << 10
)

// packetSize is about a millisecond of the link, so that connections take short turns.
func (l Link) packetSize() int {
	if l.BytesPerSecond == 0 {
		return maxPacket
	}
	return int(min(max(l.BytesPerSecond/1000, minPacket), maxPacket))
}

// inFlight bounds the bytes that a relay holds: more than the bandwidth-delay product.
func (l Link) inFlight() int64 {
	if l.BytesPerSecond == 0 {
		return maxInFlight
	}
	return int64(min(float64(l.BytesPerSecond)*(l.RTT+2*lookahead).Seconds(), 1<<30)) + 2*maxPacket
}

// A pacer shares out the bandwidth from this executor to one peer among their connections.
type pacer struct {
	link   Link
	mu     sync.Mutex
	freeAt time.Time
}

// reserve books the link for size bytes, and returns the time at which they will have left.
func (p *pacer) reserve(size int) time.Time {
	now := time.Now()
	if p.link.BytesPerSecond == 0 {
		return now
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.freeAt.Before(now) {
		p.freeAt = now
	}
	p.freeAt = p.freeAt.Add(time.Duration(int64(size) * int64(time.Second) / p.link.BytesPerSecond))
	return p.freeAt
}

// withLink puts a relay in front of conn, if there is a link, and owns conn
// from then on. Each end slows only what it sends, so executors share no state.
func (e *Endpoint) withLink(conn net.Conn, peer int) (net.Conn, error) {
	if e.config.Link == (Link{}) {
		return conn, nil
	}
	outer, inner, err := socketPair()
	if err != nil {
		return nil, errors.Join(fmt.Errorf("start the link's relay: %w", err), conn.Close())
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.pacers[peer] == nil {
		e.pacers[peer] = &pacer{link: e.config.Link}
	}
	room := e.config.Link.inFlight()
	r := &relay{
		local: inner, remote: conn, pacer: e.pacers[peer],
		room:    semaphore.NewWeighted(room),
		packets: make(chan packet, room/int64(e.config.Link.packetSize())+256),
	}
	ctx, cancel := context.WithCancel(e.group.ctx)
	e.group.Go(func() { r.transmit(ctx) })
	e.group.Go(func() { r.deliver(ctx); cancel() })
	e.group.Go(func() { r.receive(); cancel() })
	started := e.group.Go(func() {
		<-ctx.Done()
		_, _ = inner.Close(), conn.Close()
	})
	if !started {
		return nil, errors.Join(net.ErrClosed, outer.Close(), inner.Close(), conn.Close())
	}
	return outer, nil
}

// A relay moves bytes between a service's socket and its peer's. An error on
// either ends both, and the service sees that on its own socket.
type relay struct {
	local, remote net.Conn
	pacer         *pacer
	room          *semaphore.Weighted
	packets       chan packet
}

type packet struct {
	data []byte
	due  time.Time
}

// transmit puts the service's bytes on the link at its bandwidth.
func (r *relay) transmit(ctx context.Context) {
	defer close(r.packets)
	buf := make([]byte, r.pacer.link.packetSize())
	for {
		n, err := r.local.Read(buf)
		if err != nil || r.room.Acquire(ctx, int64(n)) != nil {
			return
		}
		left := r.pacer.reserve(n)
		select {
		case r.packets <- packet{bytes.Clone(buf[:n]), left.Add(r.pacer.link.RTT / 2)}:
		case <-ctx.Done():
			return
		}
		sleep(ctx, time.Until(left)-lookahead)
	}
}

// deliver hands each packet to the peer when it is due.
func (r *relay) deliver(ctx context.Context) {
	for p := range r.packets {
		if !sleep(ctx, time.Until(p.due)) {
			return
		}
		if _, err := r.remote.Write(p.data); err != nil {
			return
		}
		r.room.Release(int64(len(p.data)))
	}
}

// receive passes on what the peer's relay has already slowed. The wrappers keep
// io.CopyBuffer from splicing through pipes, whose descriptors stay open in a pool.
func (r *relay) receive() {
	_, _ = io.CopyBuffer(struct{ io.Writer }{r.local}, struct{ io.Reader }{r.remote}, make([]byte, maxPacket))
}

func socketPair() (a, b net.Conn, err error) {
	syscall.ForkLock.RLock()
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(fds[0])
		syscall.CloseOnExec(fds[1])
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil, nil, err
	}
	var files [2]*os.File
	for i, fd := range fds {
		// macOS starts at 8 KB. A refusal costs only speed.
		_ = syscall.SetsockoptInt(fd, syscall.SOL_SOCKET, syscall.SO_SNDBUF, socketSize)
		_ = syscall.SetsockoptInt(fd, syscall.SOL_SOCKET, syscall.SO_RCVBUF, socketSize)
		files[i] = os.NewFile(uintptr(fd), "link")
	}
	defer func() { _, _ = files[0].Close(), files[1].Close() }() // the connections are copies
	if a, err = net.FileConn(files[0]); err != nil {
		return nil, nil, err
	}
	if b, err = net.FileConn(files[1]); err != nil {
		return nil, nil, errors.Join(err, a.Close())
	}
	return a, b, nil
}
