package transport

import (
	"bytes"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"time"
)

// The handshake takes one round trip, since data may follow the last message at once.
//
//	caller    hello   version[4] from[4] to[4] service[32] nonce[16] proof[32]
//	listener  answer  open[1] nonce[16] proof[32]
//	caller            proof[32]
//
// Each proof is the HMAC-SHA256, under the secret, of all that came before it.
// The first could be a replay: its only use is that callers without it get no answer.
// The others cover the opposite side's fresh nonce. The three cover texts of different
// lengths, so none can stand for another. Every message has a fixed size and is
// read exactly, which leaves the service's bytes in the socket.
const (
	version        = "shf1"
	maxServiceName = 32
	nonceSize      = 16
	proofSize      = sha256.Size

	fromAt     = len(version)
	toAt       = fromAt + 4
	serviceAt  = toAt + 4
	nonceAt    = serviceAt + maxServiceName
	helloSize  = nonceAt + nonceSize + proofSize
	answerSize = 1 + nonceSize + proofSize

	minSecretSize    = 16
	handshakeTimeout = 30 * time.Second
)

var (
	errNoProof   = errors.New("the peer did not prove that it knows the job's secret")
	errNoService = errors.New("that executor and service are not at the address")
)

// NewSecret returns a random secret for one job.
func NewSecret() []byte { return random(32) }

func random(size int) []byte {
	p := make([]byte, size)
	_, _ = rand.Read(p) // it never fails
	return p
}

// A route is what a hello asks for.
type route struct {
	from, to int
	service  string
}

// A transcript is the bytes of a handshake so far, in both directions.
type transcript []byte

func (t transcript) route() route {
	return route{
		from:    int(binary.LittleEndian.Uint32(t[fromAt:])),
		to:      int(binary.LittleEndian.Uint32(t[toAt:])),
		service: string(bytes.TrimRight(t[serviceAt:nonceAt], "\x00")),
	}
}

func (t transcript) proof(secret []byte) []byte {
	mac := hmac.New(sha256.New, secret)
	mac.Write(t)
	return mac.Sum(nil)
}

// send writes a message and its proof.
func (t *transcript) send(w io.Writer, secret, message []byte) error {
	start := len(*t)
	*t = append(*t, message...)
	*t = append(*t, t.proof(secret)...)
	_, err := w.Write((*t)[start:])
	return err
}

// receive reads size bytes that end in a proof, and checks it.
func (t *transcript) receive(r io.Reader, secret []byte, size int) error {
	*t = append(*t, make([]byte, size)...)
	if _, err := io.ReadFull(r, (*t)[len(*t)-size:]); err != nil {
		return fmt.Errorf("%w: %w", errNoProof, err)
	}
	proofAt := len(*t) - proofSize
	if !hmac.Equal((*t)[proofAt:], (*t)[:proofAt].proof(secret)) {
		return errNoProof
	}
	return nil
}

// call is the caller's side of the handshake.
func call(conn io.ReadWriter, secret []byte, r route) error {
	hello := make([]byte, nonceAt)
	copy(hello, version)
	binary.LittleEndian.PutUint32(hello[fromAt:], uint32(r.from))
	binary.LittleEndian.PutUint32(hello[toAt:], uint32(r.to))
	copy(hello[serviceAt:], r.service)
	var t transcript
	if err := t.send(conn, secret, append(hello, random(nonceSize)...)); err != nil {
		return err
	}
	if err := t.receive(conn, secret, answerSize); err != nil {
		return err
	}
	if t[helloSize] == 0 {
		return errNoService
	}
	return t.send(conn, secret, nil)
}

// readHello returns helloSize bytes, even with an error.
func readHello(r io.Reader, secret []byte) (transcript, error) {
	var t transcript
	err := t.receive(r, secret, helloSize)
	if err == nil && string(t[:fromAt]) != version {
		err = errors.New("the peer speaks another version")
	}
	return t, err
}

// answer is the listener's side after the hello. Open says whether the service is there.
func answer(conn io.ReadWriter, secret []byte, t transcript, open bool) error {
	message := append([]byte{0}, random(nonceSize)...)
	if open {
		message[0] = 1
	}
	if err := t.send(conn, secret, message); err != nil {
		return err
	}
	if !open {
		return errNoService
	}
	return t.receive(conn, secret, proofSize)
}
