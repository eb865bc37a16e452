package eventloop

import (
	"errors"
	"net"
	"os"
	"runtime"

	"golang.org/x/sys/unix"
)

// A poller is a kqueue, with a user event to interrupt it. Children do not
// inherit a kqueue.
type poller struct {
	fd     int
	events [maxEvents]unix.Kevent_t
}

func newPoller() (*poller, error) {
	fd, err := unix.Kqueue()
	if err != nil {
		return nil, os.NewSyscallError("kqueue", err)
	}
	p := &poller{fd: fd}
	if err := p.change(unix.Kevent_t{Filter: unix.EVFILT_USER, Flags: unix.EV_ADD}); err != nil {
		return nil, errors.Join(err, p.close())
	}
	return p, nil
}

func (p *poller) add(fd int) error {
	return p.change(unix.Kevent_t{Ident: uint64(fd), Filter: unix.EVFILT_READ, Flags: unix.EV_ADD})
}

func (p *poller) watchWrites(fd int, on bool) error {
	change := unix.Kevent_t{Ident: uint64(fd), Filter: unix.EVFILT_WRITE, Flags: unix.EV_DELETE}
	if on {
		change.Flags = unix.EV_ADD
	}
	return p.change(change)
}

// remove has nothing to do: closing a descriptor deletes its events.
func (p *poller) remove(int) {}

func (p *poller) change(change unix.Kevent_t) error {
	for {
		if _, err := unix.Kevent(p.fd, []unix.Kevent_t{change}, nil, nil); !errors.Is(err, unix.EINTR) {
			return os.NewSyscallError("kevent", err)
		}
	}
}

// wait dispatches the next events. After interrupt it returns [net.ErrClosed].
func (p *poller) wait(dispatch func(fd int, readable bool)) error {
	runtime.Gosched() // a reducer that this loop has woken should not wait behind a sleeping thread
	n, err := unix.Kevent(p.fd, nil, p.events[:], nil)
	if err != nil && !errors.Is(err, unix.EINTR) {
		return os.NewSyscallError("kevent", err)
	}
	for _, e := range p.events[:max(n, 0)] {
		if e.Filter == unix.EVFILT_USER {
			return net.ErrClosed
		}
		dispatch(int(e.Ident), e.Filter == unix.EVFILT_READ)
	}
	return nil
}

func (p *poller) interrupt() error {
	return p.change(unix.Kevent_t{Filter: unix.EVFILT_USER, Fflags: unix.NOTE_TRIGGER})
}

func (p *poller) close() error { return os.NewSyscallError("close", unix.Close(p.fd)) }
