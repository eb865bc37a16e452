package blocking

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"time"

	"github.com/shufflebench/shufflebench/impls/internal/wire"
)

// readAhead lets one call read a header and a small reply. Larger reads go
// straight to the caller's buffer.
const readAhead = 4 << 10

// A Conn is a connection lent to one goroutine at a time.
type Conn struct {
	Left int64 // how much of the reply is unread

	node    *Node
	peer    int
	socket  timedConn
	reader  *bufio.Reader
	close   func()
	unwatch func() bool // stops the borrower's context from closing it
	request []byte
	inData  int // what is unread of the current data message
}

func (c *Conn) lend(ctx context.Context) *Conn {
	c.unwatch = context.AfterFunc(ctx, c.close)
	return c
}

// Ask sends a request. The socket's own back pressure stands in for credit.
func (c *Conn) Ask(span wire.Span) error {
	c.node.Host.Counters.Requests.Add(1)
	c.request, c.Left = wire.AppendRequest(c.request[:0], 0, span, span.Size()), span.Size()
	_, err := c.socket.Write(c.request)
	return err
}

// Read reads some of the reply's blocks. Call it only while some are Left.
func (c *Conn) Read(p []byte) (int, error) {
	if c.inData == 0 {
		if err := c.nextMessage(); err != nil {
			return 0, err
		}
	}
	n, err := c.reader.Read(p[:min(len(p), c.inData)])
	c.inData, c.Left = c.inData-n, c.Left-int64(n)
	return n, err
}

func (c *Conn) nextMessage() error {
	p, err := c.reader.Peek(wire.HeaderSize)
	if err != nil {
		return err
	}
	h, err := wire.ParseHeader(p)
	switch {
	case err != nil:
		return err
	case h.Kind == wire.KindFailure:
		if p, err = c.reader.Peek(wire.HeaderSize + h.Size); err != nil {
			return err
		}
		return wire.ParseFailure(p[wire.HeaderSize:])
	case h.Kind != wire.KindData:
		return h.Unexpected()
	case int64(h.Size) > c.Left:
		return fmt.Errorf("%w: a reply is longer than its blocks", wire.ErrProtocol)
	}
	c.inData = h.Size
	_, err = c.reader.Discard(wire.HeaderSize)
	return err
}

// Release gives the connection back, to be used again if its reply has been read.
func (c *Conn) Release() {
	n := c.node
	n.mu.Lock()
	defer n.mu.Unlock()
	if c.unwatch() && c.Left == 0 && c.reader.Buffered() == 0 && len(n.idle[c.peer]) < n.maxIdle {
		n.idle[c.peer] = append(n.idle[c.peer], c)
	} else {
		c.close()
	}
}

// A timedConn gives each call the whole timeout, so that the time between calls
// does not count.
type timedConn struct {
	conn    net.Conn
	timeout time.Duration
}

func (t timedConn) Read(p []byte) (int, error) { return t.call(t.conn.Read, p) }

func (t timedConn) Write(p []byte) (int, error) { return t.call(t.conn.Write, p) }

func (t timedConn) call(transfer func([]byte) (int, error), p []byte) (int, error) {
	if err := t.conn.SetDeadline(time.Now().Add(t.timeout)); err != nil {
		return 0, err
	}
	n, err := transfer(p)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		err = wire.TimeoutError(t.timeout)
	}
	return n, err
}
