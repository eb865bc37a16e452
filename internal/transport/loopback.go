package transport

import (
	"context"
	"net"
	"net/netip"
	"syscall"
)

// ListenLoopback listens on a free TCP port of this machine alone.
func ListenLoopback() (net.Listener, error) {
	return (&net.ListenConfig{Control: tuneLoopback}).Listen(context.Background(), "tcp", "127.0.0.1:0")
}

// DialTCP is the default way to reach a peer.
func DialTCP(ctx context.Context, addr string) (net.Conn, error) {
	return (&net.Dialer{Control: tuneLoopback}).DialContext(ctx, "tcp", addr)
}

// tuneLoopback leaves real networks to the system's settings.
func tuneLoopback(_, addr string, socket syscall.RawConn) error {
	if to, _ := netip.ParseAddrPort(addr); to.Addr().IsLoopback() {
		return socket.Control(stopPacing)
	}
	return nil
}
