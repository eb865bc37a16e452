package transport

import (
	"bytes"
	"context"
	"crypto/tls"
	"io"
	"net"
	"syscall"
	"testing"

	"github.com/shufflebench/shufflebench/shuffle"
)

func TestOnlyLoopbackDefaultsToPlainText(t *testing.T) {
	for ip, want := range map[string]bool{"127.0.0.1": false, "::1": false, "192.0.2.1": true, "0.0.0.0": true, "::": true} {
		addr := &net.TCPAddr{IP: net.ParseIP(ip)}
		if encrypts(shuffle.TLSOffLoopback, addr) != want || !encrypts(shuffle.TLS, addr) || encrypts(shuffle.PlainText, addr) {
			t.Errorf("wrong choice for %s", ip)
		}
	}
}

type recorded struct {
	net.Conn
	sent *bytes.Buffer
}

func (c recorded) Write(p []byte) (int, error) { return io.MultiWriter(c.sent, c.Conn).Write(p) }

func TestTheWireShowsDataOnlyInPlainText(t *testing.T) {
	for _, security := range []shuffle.Security{shuffle.TLS, shuffle.PlainText} {
		secret, text, sent := NewSecret(), []byte("a record's key and value"), new(bytes.Buffer)
		a := listen(t, Config{Secret: secret, Security: security, Dial: func(_ context.Context, addr string) (net.Conn, error) {
			conn, err := net.Dial("tcp", addr)
			return recorded{conn, sent}, err
		}})
		b := listen(t, Config{ID: 1, Secret: secret, Security: security})
		a.SetPeers([]string{a.Addr(), b.Addr()})
		dialled, accepted := connect(t, a, b)
		_, err := dialled.Write(text)
		must(t, err)
		got := make([]byte, len(text))
		_, err = io.ReadFull(accepted, got)
		must(t, err)
		_, descriptor := accepted.(syscall.Conn)
		if plain := security == shuffle.PlainText; !bytes.Equal(got, text) || descriptor != plain || bytes.Contains(sent.Bytes(), text) != plain || bytes.Contains(sent.Bytes(), secret) {
			t.Errorf("security %d: got %q, a descriptor: %v, and sent %q", security, got, descriptor, sent)
		}
	}
}

// Each end must refuse the other in TLS itself, even if the other would go on.
func TestTLSRefusesAnotherJobsKey(t *testing.T) {
	secret := NewSecret()
	ours, err := jobTLS(secret)
	must(t, err)
	theirs, err := jobTLS(NewSecret())
	must(t, err)
	theirs.VerifyConnection = nil

	e := listen(t, Config{Secret: secret, Security: shuffle.TLS})
	e.Listen("test")
	if err := call(tls.Client(rawDial(t, e), theirs), secret, route{service: "test"}); err == nil {
		t.Error("a caller with another key was let in")
	}
	must(t, call(tls.Client(rawDial(t, e), ours), secret, route{service: "test"}))

	other := listen(t, Config{Secret: NewSecret(), Security: shuffle.TLS})
	if err := tls.Client(rawDial(t, other), ours).HandshakeContext(t.Context()); err == nil {
		t.Error("a listener with another key was trusted")
	}
}
