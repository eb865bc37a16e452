package transport

import (
	"crypto/ed25519"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"io"
	"net"

	"github.com/shufflebench/shufflebench/shuffle"
)

func encrypts(s shuffle.Security, listener net.Addr) bool {
	if s != shuffle.TLSOffLoopback {
		return s != shuffle.PlainText
	}
	tcp, ok := listener.(*net.TCPAddr)
	return !ok || !tcp.IP.IsLoopback()
}

// jobTLS returns the configuration of both ends. Its one key is derived from the
// secret, so no certificate authority or host name is involved. The key only
// signs, so a secret that leaks later cannot decrypt recorded traffic.
func jobTLS(secret []byte) (*tls.Config, error) {
	seed, err := hkdf.Key(sha256.New, secret, nil, "shufflebench TLS key", ed25519.SeedSize)
	if err != nil {
		return nil, err
	}
	key := ed25519.NewKeyFromSeed(seed)
	public := key.Public().(ed25519.PublicKey)
	template := new(x509.Certificate)
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, key)
	if err != nil {
		return nil, err
	}
	return &tls.Config{
		MinVersion:   tls.VersionTLS13,
		Certificates: []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: key}},
		// VerifyConnection takes the place of checking a chain, on both ends.
		InsecureSkipVerify: true,
		ClientAuth:         tls.RequireAnyClientCert,
		VerifyConnection: func(state tls.ConnectionState) error {
			if len(state.PeerCertificates) == 0 || !public.Equal(state.PeerCertificates[0].PublicKey) {
				return errNoProof
			}
			return nil
		},
		SessionTicketsDisabled:      true,
		DynamicRecordSizingDisabled: true,
	}, nil
}

// secure wraps conn in TLS, if the endpoint uses it. It leaves
// the TLS handshake to the first read or write.
func (e *Endpoint) secure(conn net.Conn, side func(net.Conn, *tls.Config) *tls.Conn) net.Conn {
	if e.tls == nil {
		return conn
	}
	c := &recordLayer{Conn: conn, records: conn}
	return &SecureConn{Conn: side(c, e.tls), recordLayer: c}
}

// A SecureConn is a connection under TLS. It hides its descriptor, so that
// nothing can be sent around the encryption.
type SecureConn struct {
	net.Conn
	recordLayer *recordLayer
}

// Close sends no close_notify alert, which would wait on a peer that has stopped reading.
// Every message has a length, so a cut stream is still noticed.
func (c *SecureConn) Close() error { return c.recordLayer.Close() }

// Divert moves the records from the socket, which it returns, to a caller that drives
// it itself. A write must be taken whole. A read with nothing to give must return a
// [net.Error] that is temporary. No read or write of c may be under way.
func (c *SecureConn) Divert(records io.ReadWriter) (socket net.Conn) {
	c.recordLayer.records = records
	return c.recordLayer.Conn
}

// A recordLayer is the connection under TLS, whose reads and writes can be diverted.
type recordLayer struct {
	net.Conn
	records io.ReadWriter
}

func (c *recordLayer) Read(p []byte) (int, error)  { return c.records.Read(p) }
func (c *recordLayer) Write(p []byte) (int, error) { return c.records.Write(p) }
