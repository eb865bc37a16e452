package eventloop

import (
	"errors"
	"net"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// A poller is an epoll instance. The loop sleeps by waiting for that in Go's own
// poller: a thread asleep in epoll_wait would keep a processor from the tasks
// until the runtime noticed.
type poller struct {
	fd     int
	file   *os.File
	raw    syscall.RawConn
	events [maxEvents]unix.EpollEvent
}

func newPoller() (*poller, error) {
	fd, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("epoll_create1", err)
	}
	err = unix.SetNonblock(fd, true) // which makes os.NewFile register it
	p := &poller{fd: fd, file: os.NewFile(uintptr(fd), "epoll")}
	if err == nil {
		err = p.file.SetReadDeadline(time.Time{}) // fails if it was not registered
	}
	if err == nil {
		p.raw, err = p.file.SyscallConn()
	}
	if err != nil {
		return nil, errors.Join(err, p.close())
	}
	return p, nil
}

func (p *poller) add(fd int) error { return p.control(unix.EPOLL_CTL_ADD, fd, unix.EPOLLIN) }

func (p *poller) watchWrites(fd int, on bool) error {
	if on {
		return p.control(unix.EPOLL_CTL_MOD, fd, unix.EPOLLIN|unix.EPOLLOUT)
	}
	return p.control(unix.EPOLL_CTL_MOD, fd, unix.EPOLLIN)
}

// remove is needed because closing is not enough while a forked child has the socket.
func (p *poller) remove(fd int) { _ = p.control(unix.EPOLL_CTL_DEL, fd, 0) }

func (p *poller) control(op, fd int, events uint32) error {
	return os.NewSyscallError("epoll_ctl", unix.EpollCtl(p.fd, op, fd, &unix.EpollEvent{Events: events, Fd: int32(fd)}))
}

// wait dispatches the next events. After interrupt it returns [net.ErrClosed].
func (p *poller) wait(dispatch func(fd int, readable bool)) error {
	var n int
	var err error
	interrupted := p.raw.Read(func(uintptr) bool {
		n, err = unix.EpollWait(p.fd, p.events[:], 0)
		return n != 0
	})
	if interrupted != nil {
		return net.ErrClosed
	}
	if err != nil && !errors.Is(err, unix.EINTR) {
		return os.NewSyscallError("epoll_wait", err)
	}
	for _, e := range p.events[:max(n, 0)] {
		dispatch(int(e.Fd), e.Events&^unix.EPOLLOUT != 0)
	}
	return nil
}

func (p *poller) interrupt() error { return p.file.SetReadDeadline(time.Unix(1, 0)) }

func (p *poller) close() error { return p.file.Close() }
