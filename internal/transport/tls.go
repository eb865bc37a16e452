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

// jobTLS serves both ends. Its one key is derived from the secret, so holding
// the key is knowing the secret, and no authority or name has a part. The key
// only signs: a secret that leaks later opens no recorded traffic.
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

// secure leaves the TLS handshake to the first read or write.
func (e *Endpoint) secure(conn net.Conn, side func(net.Conn, *tls.Config) *tls.Conn) net.Conn {
	if e.tls == nil {
		return conn
	}
	c := &carrier{Conn: conn, records: conn}
	return &SecureConn{Conn: side(c, e.tls), carrier: c}
}

// A SecureConn is a connection under TLS. It hides its descriptor, so that
// nothing can be sent around the encryption.
type SecureConn struct {
	net.Conn
	carrier *carrier
}

// Close sends no farewell, which would wait on a peer that has stopped reading.
// Every message has a length, so a cut stream is still noticed.
func (c *SecureConn) Close() error { return c.carrier.Close() }

// Socket is the connection that carries the TLS records.
func (c *SecureConn) Socket() net.Conn { return c.carrier.Conn }

// Divert moves the records from the socket to a caller that drives it itself.
// A write must be taken whole. A read with nothing to give must return a
// [net.Error] that is temporary. No call of c may be under way.
func (c *SecureConn) Divert(records io.ReadWriter) { c.carrier.records = records }

type carrier struct {
	net.Conn
	records io.ReadWriter
}

func (c *carrier) Read(p []byte) (int, error)  { return c.records.Read(p) }
func (c *carrier) Write(p []byte) (int, error) { return c.records.Write(p) }
