package memory

import "golang.org/x/sys/unix"

func preferHugePages([]byte) {}

// MADV_DONTNEED frees nothing here. This is the advice that Go's runtime gives.
const adviceUnused = unix.MADV_FREE_REUSABLE

// reuse tells the system that pages given back are in use again. It ignores other pages.
func reuse(pages []byte) { _ = unix.Madvise(pages, unix.MADV_FREE_REUSE) }
