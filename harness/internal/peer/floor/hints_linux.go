package floor

import (
	"os"

	"golang.org/x/sys/unix"
)

// Both of these only save time, so a refusal is no error.

func adviseHugePages(b []byte) { _ = unix.Madvise(b, unix.MADV_HUGEPAGE) }

func reserve(file *os.File, size int64) { _ = unix.Fallocate(int(file.Fd()), 0, 0, size) }
