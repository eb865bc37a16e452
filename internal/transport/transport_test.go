package transport

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"os"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/shufflebench/shufflebench/shuffle"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func listen(t *testing.T, config Config) *Endpoint {
	e, err := Listen(config)
	must(t, err)
	t.Cleanup(func() { must(t, e.Close()) })
	return e
}

func pair(t *testing.T, link Link) (a, b *Endpoint) {
	secret := NewSecret()
	a = listen(t, Config{ID: 0, Secret: secret, Link: link, Counters: new(shuffle.Counters)})
	b = listen(t, Config{ID: 1, Secret: secret, Link: link})
	a.SetPeers([]string{a.Addr(), b.Addr()})
	b.SetPeers([]string{a.Addr(), b.Addr()})
	return a, b
}

func connect(t *testing.T, from, to *Endpoint) (dialled, accepted net.Conn) {
	listener := to.Listen("test")
	dialled, err := from.Dial(t.Context(), to.config.ID, "test")
	must(t, err)
	accepted, err = listener.Accept()
	must(t, err)
	t.Cleanup(func() { _, _ = dialled.Close(), accepted.Close() })
	return dialled, accepted
}

// rawDial connects to one of the test's own endpoints with no handshake.
func rawDial(t *testing.T, e *Endpoint) net.Conn {
	conn, err := net.Dial("tcp", e.Addr())
	must(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	must(t, conn.SetDeadline(time.Now().Add(handshakeTimeout/2)))
	return conn
}

func wantClosedAfter(t *testing.T, conn net.Conn, size int) {
	t.Helper()
	if got, err := io.ReadAll(conn); len(got) != size || errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("got %d bytes and %v, want %d and a closed connection", len(got), err, size)
	}
}

func TestServicesGetTheirOwnPlainSockets(t *testing.T) {
	a, b := pair(t, Link{})
	listeners := map[string]net.Listener{"one": b.Listen("one"), "two": b.Listen("two")}
	for name, listener := range listeners {
		dialled, err := a.Dial(t.Context(), 1, name)
		must(t, err)
		_, err = io.WriteString(dialled.(*net.TCPConn), name)
		must(t, errors.Join(err, dialled.Close()))
		accepted, err := listener.Accept()
		must(t, err)
		got, err := io.ReadAll(accepted.(*net.TCPConn))
		must(t, errors.Join(err, accepted.Close()))
		if string(got) != name {
			t.Errorf("service %s got %q", name, got)
		}
	}
	if n := a.config.Counters.Connections.Load(); n != 2 {
		t.Errorf("counted %d connections, want 2", n)
	}
}

func TestDialErrors(t *testing.T) {
	a, b := pair(t, Link{})
	b.Listen("test")
	must(t, b.Listen("closed").Close())
	outsider := listen(t, Config{Secret: NewSecret()})
	outsider.SetPeers([]string{a.Addr(), b.Addr()})
	misled := listen(t, Config{Secret: a.config.Secret})
	misled.SetPeers([]string{b.Addr()})
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	failure := func(_ net.Conn, err error) error { return err }
	for name, c := range map[string]struct{ got, want error }{
		"wrong secret":    {failure(outsider.Dial(t.Context(), 1, "test")), errNoProof},
		"wrong executor":  {failure(misled.Dial(t.Context(), 0, "test")), errNoService},
		"unknown service": {failure(a.Dial(t.Context(), 1, "other")), errNoService},
		"closed service":  {failure(a.Dial(t.Context(), 1, "closed")), errNoService},
		"cancelled":       {failure(a.Dial(cancelled, 1, "test")), context.Canceled},
	} {
		if !errors.Is(c.got, c.want) {
			t.Errorf("%s: got %v, want %v", name, c.got, c.want)
		}
	}
	if _, err := a.Dial(t.Context(), 2, "test"); err == nil {
		t.Error("dialled an unknown executor")
	}
	if _, err := Listen(Config{}); err == nil {
		t.Error("listened with no secret")
	}
}

type duplex struct {
	io.Reader
	io.Writer
}

func TestCallersWithoutTheSecretGetNothing(t *testing.T) {
	a, b := pair(t, Link{})
	listener := b.Listen("test")
	var sent, answered bytes.Buffer
	conn := rawDial(t, b)
	must(t, call(duplex{io.TeeReader(conn, &answered), io.MultiWriter(conn, &sent)}, a.config.Secret, route{0, 1, "test"}))
	accepted, err := listener.Accept()
	must(t, err)
	must(t, accepted.Close())
	if bytes.Contains(append(answered.Bytes(), sent.Bytes()...), a.config.Secret) {
		t.Error("the secret crossed the wire")
	}

	for name, c := range map[string]struct {
		send []byte
		want int
	}{
		"zeros":   {make([]byte, 1000), 0},
		"garbage": {bytes.Repeat([]byte("GET / HTTP/1.1\r\n"), 10), 0},
		"replay":  {sent.Bytes(), answerSize},
	} {
		t.Run(name, func(t *testing.T) {
			conn := rawDial(t, b)
			_, err := conn.Write(c.send)
			must(t, err)
			wantClosedAfter(t, conn, c.want)
		})
	}
	if err := call(duplex{&answered, io.Discard}, a.config.Secret, route{0, 1, "test"}); !errors.Is(err, errNoProof) {
		t.Errorf("a replayed answer gave %v", err)
	}
	connect(t, a, b)
}

func TestSilentCallersKeepNobodyOut(t *testing.T) {
	a, b := pair(t, Link{})
	oldest := rawDial(t, b)
	connect(t, a, b)
	for range maxUnverified {
		rawDial(t, b)
	}
	connect(t, a, b)
	wantClosedAfter(t, oldest, 0)
}

func TestCancelDuringHandshake(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	silent, conn := net.Pipe()
	e := listen(t, Config{Secret: NewSecret(), Dial: func(context.Context, string) (net.Conn, error) {
		time.AfterFunc(time.Millisecond, cancel)
		return conn, nil
	}})
	e.SetPeers([]string{"pipe"})
	if _, err := e.Dial(ctx, 0, "test"); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	wantClosedAfter(t, silent, 0)
}

func FuzzHandshake(f *testing.F) {
	f.Add(append([]byte(version), make([]byte, helloSize)...))
	secret := NewSecret()
	f.Fuzz(func(t *testing.T, input []byte) {
		hello, err := readHello(bytes.NewReader(input), secret)
		if r := hello.route(); err == nil {
			t.Errorf("a hello with no proof was taken for %v", r)
		}
		if call(duplex{bytes.NewReader(input), io.Discard}, secret, route{}) == nil {
			t.Error("an answer with no proof was taken")
		}
	})
}

// transfer sends size bytes between each pair of connections at once, and returns the time taken.
func transfer(t *testing.T, size int, pairs ...[2]net.Conn) time.Duration {
	data, start := random(size), time.Now()
	var running sync.WaitGroup
	for _, p := range pairs {
		running.Go(func() { _, _ = p[0].Write(data) })
		running.Go(func() {
			got := make([]byte, size)
			if _, err := io.ReadFull(p[1], got); err != nil || !bytes.Equal(got, data) {
				t.Errorf("wrong bytes: %v", err)
			}
		})
	}
	running.Wait()
	return time.Since(start)
}

func TestLinkDelaysEachWay(t *testing.T) {
	const rtt = 40 * time.Millisecond
	a, b := pair(t, Link{RTT: rtt})
	start := time.Now()
	dialled, accepted := connect(t, a, b)
	setup := time.Since(start)
	there, back := transfer(t, 1, [2]net.Conn{dialled, accepted}), transfer(t, 1, [2]net.Conn{accepted, dialled})
	if setup < 2*rtt || there < rtt/2 || back < rtt/2 {
		t.Errorf("%v to connect, %v there and %v back, over a round trip of %v", setup, there, back, rtt)
	}
	_, err := io.WriteString(dialled, "last")
	must(t, errors.Join(err, dialled.Close()))
	wantClosedAfter(t, accepted, len("last"))
}

func TestLinkSharesBandwidthWhoeverDialled(t *testing.T) {
	a, b := pair(t, Link{BytesPerSecond: 10e6})
	a1, b1 := connect(t, a, b)
	b2, a2 := connect(t, b, a)
	if took := transfer(t, 1e6, [2]net.Conn{a1, b1}, [2]net.Conn{a2, b2}); took < 199*time.Millisecond {
		t.Errorf("2 MB took %v at 10 MB/s", took)
	}
}

func TestLinkHoldsItsProductAndNoMore(t *testing.T) {
	link := Link{RTT: 100 * time.Millisecond, BytesPerSecond: 100e6}
	if held := link.inFlight(); held < 10e6 || held > 20e6 {
		t.Errorf("a relay holds %d bytes, for a product of 10 MB", held)
	}
	a, b := pair(t, Link{BytesPerSecond: 200e6})
	dialled, _ := connect(t, a, b)
	must(t, dialled.SetWriteDeadline(time.Now().Add(400*time.Millisecond)))
	if n, err := dialled.Write(make([]byte, 48<<20)); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("%d bytes were taken with nobody reading: %v", n, err)
	}
}
