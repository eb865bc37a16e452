package push

import (
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"github.com/shufflebench/shufflebench/shuffle/block"
)

// serve merges the pushes that arrive on one connection. It reports no error, since
// a block that was not merged is fetched later.
func (p *pusher) serve(conn net.Conn) {
	for p.receive(conn) == nil {
		continue
	}
}

// receive merges one push and answers it. Between pushes it holds no buffer.
func (p *pusher) receive(conn net.Conn) error {
	var first [1]byte
	if err := conn.SetDeadline(time.Time{}); err != nil {
		return err
	}
	if _, err := io.ReadFull(conn, first[:]); err != nil {
		return err
	}
	if first[0] != opening {
		return errors.New("not a push")
	}
	if err := p.mergeAll(conn); err != nil {
		return err
	}
	_, err := conn.Write(first[:])
	return err
}

func (p *pusher) mergeAll(conn net.Conn) error {
	splitter := block.NewSplitter(p.buffers, 2*p.host.FrameSize())
	defer splitter.Close()
	fill := func(buf []byte, need int) (int, error) {
		if err := conn.SetDeadline(time.Now().Add(p.peerTimeout)); err != nil {
			return 0, err
		}
		return io.ReadAtLeast(conn, buf, need)
	}
	next := func(left int64) (block.Frame, error) { return splitter.Next(left, fill) }
	var labelFrame [maxLabelSize]byte
	for {
		frame, err := next(maxLabelSize)
		if err != nil {
			return err
		}
		l, err := parseLabel(frame)
		if err != nil || l.size == 0 {
			return err
		}
		if job := p.host.Job; int(l.Number) >= job.Reducers() || job.Home(int(l.Number)) != p.host.ID {
			return fmt.Errorf("%v does not belong on executor %d", l.ID, p.host.ID)
		}
		if err := p.merge(l, labelFrame[:copy(labelFrame[:], frame)], next); err != nil {
			return err
		}
		p.host.Counters.RemoteBytes.Add(l.size)
	}
}
