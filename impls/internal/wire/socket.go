package wire

import (
	"errors"
	"io"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// ErrWouldBlock says that a non-blocking socket has nothing to read. It is a
// temporary error, so TLS passes it on and keeps the part of a record that it has.
var ErrWouldBlock error = unix.EAGAIN

// Descriptor gives access to a file's or a connection's descriptor, or nil
// if it has none.
func Descriptor(v any) syscall.RawConn {
	if conn, ok := v.(syscall.Conn); ok {
		if raw, err := conn.SyscallConn(); err == nil {
			return raw
		}
	}
	return nil
}

// ReadSocket is a [ReadFunc] on a non-blocking socket.
func ReadSocket(fd int, p, overflow []byte) (int, error) {
	for {
		n, err := unix.Readv(fd, [][]byte{p, overflow})
		switch {
		case n > 0:
			return n, nil
		case err == nil:
			return 0, io.EOF
		case errors.Is(err, unix.EAGAIN):
			return 0, ErrWouldBlock
		case !errors.Is(err, unix.EINTR):
			return 0, os.NewSyscallError("readv", err)
		}
	}
}

// WriteSocket writes as much as a non-blocking socket takes, which may be nothing.
func WriteSocket(fd int, buffers ...[]byte) (int, error) {
	n, err := unix.Writev(fd, buffers)
	if err == nil || errors.Is(err, unix.EAGAIN) || errors.Is(err, unix.EINTR) {
		return max(n, 0), nil
	}
	return 0, os.NewSyscallError("writev", err)
}
