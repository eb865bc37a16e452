package fetcher_test

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"os"
	"time"

	"github.com/shufflebench/shufflebench/impls/internal/wire"
	"github.com/shufflebench/shufflebench/internal/transport"
	"github.com/shufflebench/shufflebench/shuffle"
)

// unwelcomeCallers come to the rig's own executor while a fetch from it is under way.
func unwelcomeCallers(r *rig) {
	data := r.frames(1000, 4096)
	fetch := r.open(r.Context(), r.inMemory(1, data), r.inFile(1, data))
	r.must(fetch.next())

	addr := r.addrs[1]
	kept := func(conn net.Conn, err error) net.Conn {
		r.must(err)
		r.Cleanup(func() { _ = conn.Close() })
		return conn
	}
	// The most that a refusal takes is one TLS alert.
	wantRefusal := func(who string, conn net.Conn, message []byte) {
		const alertSize = 7
		r.must(conn.SetDeadline(time.Now().Add(20 * time.Second)))
		_, _ = conn.Write(message) // it may have been refused already
		if got, err := io.ReadAll(conn); len(got) > alertSize || errors.Is(err, os.ErrDeadlineExceeded) {
			r.Errorf("%s got %d bytes and %v, want a closed connection", who, len(got), err)
		}
	}
	oversized := append(wire.Header{Kind: wire.KindRequest, Size: 1 << 30}.Append(nil), make([]byte, 256)...)

	stalled := []net.Conn{kept(net.Dial("tcp", addr)), kept(net.Dial("tcp", addr)), kept(r.hosts[2].Network.Dial(r.Context(), 1, r.design.Name))}
	for _, conn := range stalled[1:] {
		_, err := conn.Write(oversized[:3])
		r.must(err)
	}
	wantRefusal("a caller with no secret", kept(net.Dial("tcp", addr)), oversized)
	wantRefusal("a TLS caller with no key", tls.Client(kept(net.Dial("tcp", addr)), &tls.Config{InsecureSkipVerify: true}), oversized)
	wantRefusal("a peer with an oversized frame", kept(r.hosts[2].Network.Dial(r.Context(), 1, r.design.Name)), oversized)
	for _, security := range []shuffle.Security{shuffle.PlainText, shuffle.TLS} {
		outsider, err := transport.Listen(transport.Config{Secret: transport.NewSecret(), Security: security})
		r.must(err)
		outsider.SetPeers(r.addrs)
		if conn, err := outsider.Dial(r.Context(), 1, r.design.Name); err == nil || errors.Is(err, context.DeadlineExceeded) {
			r.Errorf("a caller with the wrong secret got %v and %v", conn, err)
		}
		r.must(outsider.Close())
	}

	r.must(fetch.finish())
	r.must(r.fetch(r.inMemory(1, bytes.Clone(data[:4096]))))
	for _, conn := range stalled {
		r.must(conn.SetDeadline(time.Now().Add(10 * time.Millisecond)))
		if got, _ := io.ReadAll(conn); len(got) > 0 {
			r.Errorf("a stalled caller got %d bytes", len(got))
		}
	}
}
