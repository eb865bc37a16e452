package vfs

import (
	"syscall"

	"golang.org/x/sys/unix"
)

// preallocate only saves time, so a refusal is no error: a full disk will fail the write.
func preallocate(f File, offset, size int64) {
	if file, ok := f.(syscall.Conn); ok {
		if raw, err := file.SyscallConn(); err == nil {
			_ = raw.Control(func(fd uintptr) { _ = unix.Fallocate(int(fd), unix.FALLOC_FL_KEEP_SIZE, offset, size) })
		}
	}
}
