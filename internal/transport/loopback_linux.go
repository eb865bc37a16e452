package transport

import "golang.org/x/sys/unix"

// stopPacing picks the congestion control that every process may use. BBR, a
// common default, spaces packets by a timer even where nothing can be congested.
// A refusal costs only speed.
func stopPacing(fd uintptr) {
	_ = unix.SetsockoptString(int(fd), unix.IPPROTO_TCP, unix.TCP_CONGESTION, "reno")
}
