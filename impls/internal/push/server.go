package push

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"time"

	"github.com/shufflebench/shufflebench/shuffle/block"
)

// A server hands the pushes of other executors to a merger.
type server struct {
	*merger
	patience time.Duration
	listener net.Listener
	cancel   context.CancelFunc
	running  sync.WaitGroup
}

func serve(ctx context.Context, m *merger, patience time.Duration) *server {
	ctx, cancel := context.WithCancel(ctx)
	s := &server{merger: m, patience: patience, listener: m.host.Network.Listen(service), cancel: cancel}
	s.running.Go(func() {
		for {
			conn, err := s.listener.Accept()
			if err != nil {
				return
			}
			s.running.Go(func() {
				stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
				defer stop()
				// Whatever the failure, the blocks that it lost are fetched later.
				for s.receive(conn) == nil {
					continue
				}
				_ = conn.Close()
			})
		}
	})
	return s
}

// receive merges one push and answers it. Between pushes it holds no buffer.
func (s *server) receive(conn net.Conn) error {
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
	if err := s.mergeAll(conn); err != nil {
		return err
	}
	_, err := conn.Write(first[:])
	return err
}

func (s *server) mergeAll(conn net.Conn) error {
	splitter := block.NewSplitter(s.buffers, 2*s.host.FrameSize())
	defer splitter.Close()
	fill := func(p []byte, need int) (int, error) {
		if err := conn.SetDeadline(time.Now().Add(s.patience)); err != nil {
			return 0, err
		}
		return io.ReadAtLeast(conn, p, need)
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
		if job := s.host.Job; int(l.Number) >= job.Reducers() || job.Home(int(l.Number)) != s.host.ID {
			return fmt.Errorf("%v does not belong on executor %d", l.ID, s.host.ID)
		}
		if err := s.merge(l, labelFrame[:copy(labelFrame[:], frame)], next); err != nil {
			return err
		}
		s.host.Counters.RemoteBytes.Add(l.size)
	}
}

func (s *server) close() error {
	s.cancel()
	err := s.listener.Close()
	s.running.Wait()
	return err
}
