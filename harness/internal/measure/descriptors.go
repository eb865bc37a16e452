package measure

import (
	"sync"

	"golang.org/x/sys/unix"
)

// GrowDescriptorTable makes room for so many open files, as far as the limit
// allows. Linux doubles the table as files are opened, and in a process with
// threads each doubling stalls every open for a grace period of the kernel,
// tens of milliseconds. A long-lived executor pays that once, but a sample would
// pay it on the clock, and only for the designs that keep many files.
func GrowDescriptorTable(files int) {
	if fd, err := highDescriptor(files); err == nil {
		_ = unix.Close(fd) // the table never shrinks
	}
}

// growChildDescriptorTables lets child processes start with a large table. A new process gets
// one that fits its parent's highest open descriptor, so this opens a high one and never closes
// it. If that fails, children grow their own.
var growChildDescriptorTables = sync.OnceFunc(func() { _, _ = highDescriptor(16 << 10) })

func highDescriptor(files int) (int, error) {
	var limit unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_NOFILE, &limit); err != nil {
		return 0, err
	}
	return unix.FcntlInt(uintptr(unix.Stderr), unix.F_DUPFD_CLOEXEC, int(min(uint64(files), limit.Cur))-1)
}
