// Package wire is what the fetchers share: one protocol, and both its ends.
//
// A client divides a fetch into [Span]s and asks for each with [AppendRequest].
// The reply is the span's blocks end to end, cut into data messages.
//
// A server gives what it reads to a [Session], takes each [Chunk] of reply from
// it, and writes that itself or through a [Sender].
//
// A client that reads ahead of its reducer fills [Pipe]s, and the stream from
// [Prefetcher.Start] cuts frames from them in place. One with many requests on a
// connection is a [Client], with a [Mux] for each connection.
package wire

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"math"

	"github.com/shufflebench/shufflebench/shuffle/block"
)

// Limits of the protocol. A message past one ends its connection.
const (
	// MaxBlocks bounds the blocks that one request names.
	MaxBlocks = 1 << 16
	// MaxData bounds the body of a data message.
	MaxData = 4 << 20

	maxRequest  = 2 << 20
	maxFailure  = 1 << 10
	maxOpenTags = 4096
)

// ErrProtocol is wrapped by the error for a malformed or unexpected message.
var ErrProtocol = errors.New("protocol violation")

// A Kind is a type of message.
type Kind byte

// Clients send the first three, and servers the last two.
const (
	// KindRequest has a body of uvarints: bytes of the first block to skip, credit,
	// and for each block its map, attempt, number and size. A checksum of them ends it.
	KindRequest Kind = iota + 1
	// KindCredit has no body, and lets the reply go Size bytes further.
	KindCredit
	// KindCancel has no body, and drops the rest of the reply.
	KindCancel
	// KindData has the next bytes of the reply.
	KindData
	// KindFailure ends a reply at the block that it has reached. Its body is a
	// byte for the cause, and then text.
	KindFailure
)

// maxSizes bounds the Size of each kind. Only that of a cancel is 0.
var maxSizes = [...]uint32{KindRequest: maxRequest, KindCredit: math.MaxInt32, KindCancel: 0, KindData: MaxData, KindFailure: maxFailure}

// HeaderSize is the size of a [Header] on the wire.
const HeaderSize = 9 + checksumSize

// A Header starts every message. Numbers are little-endian.
//
//	0  uint8   kind
//	1  uint32  tag, which the client chooses for each request
//	5  uint32  size
//	9  uint32  checksum: the CRC-32 of the bytes above
type Header struct {
	Kind Kind
	Tag  uint32
	Size int
}

// Append encodes the header.
func (h Header) Append(dst []byte) []byte {
	start := len(dst)
	dst = binary.LittleEndian.AppendUint32(append(dst, byte(h.Kind)), h.Tag)
	return seal(binary.LittleEndian.AppendUint32(dst, uint32(h.Size)), start)
}

// Headers and requests have checksums because a frame does not say which block it
// is from: after a flipped bit in a tag, a reducer would accept another block's frames.
const checksumSize = 4

// seal appends the checksum of dst[start:].
func seal(dst []byte, start int) []byte {
	return binary.LittleEndian.AppendUint32(dst, crc32.ChecksumIEEE(dst[start:]))
}

// unseal drops the checksum that ends p, and reports whether it was right.
func unseal(p []byte) ([]byte, bool) {
	end := len(p) - checksumSize
	if end < 0 {
		return nil, false
	}
	return p[:end], crc32.ChecksumIEEE(p[:end]) == binary.LittleEndian.Uint32(p[end:])
}

// ParseHeader decodes the first HeaderSize bytes of p, and checks their limits.
func ParseHeader(p []byte) (Header, error) {
	if _, valid := unseal(p[:HeaderSize]); !valid {
		return Header{}, fmt.Errorf("%w: a header fails its checksum", ErrProtocol)
	}
	size := binary.LittleEndian.Uint32(p[5:])
	h := Header{Kind: Kind(p[0]), Tag: binary.LittleEndian.Uint32(p[1:]), Size: int(size)}
	if h.Kind < KindRequest || h.Kind > KindFailure {
		return h, h.Unexpected()
	}
	least, most := min(1, maxSizes[h.Kind]), maxSizes[h.Kind]
	if size < least || size > most {
		return h, fmt.Errorf("%w: a message of kind %d has size %d, outside %d to %d", ErrProtocol, h.Kind, size, least, most)
	}
	return h, nil
}

// Unexpected is the error for a message that this end never receives.
func (h Header) Unexpected() error {
	return fmt.Errorf("%w: unexpected message of kind %d", ErrProtocol, h.Kind)
}

// AppendRequest encodes a request for a span, of which the server may send
// credit bytes before it is given more.
func AppendRequest(dst []byte, tag uint32, span Span, credit int64) []byte {
	start := len(dst)
	dst = Header{}.Append(dst)
	dst = binary.AppendUvarint(dst, uint64(span.skip))
	dst = binary.AppendUvarint(dst, uint64(credit))
	for _, i := range span.order {
		ref := &span.refs[i]
		dst = binary.AppendUvarint(dst, uint64(uint32(ref.Map)))
		dst = binary.AppendUvarint(dst, uint64(uint32(ref.Attempt)))
		dst = binary.AppendUvarint(dst, uint64(uint32(ref.Number)))
		dst = binary.AppendUvarint(dst, uint64(ref.Size))
	}
	dst = seal(dst, start+HeaderSize)
	Header{KindRequest, tag, len(dst) - start - HeaderSize}.Append(dst[:start])
	return dst
}

type wanted struct {
	id   block.ID
	size int64
}

// parseRequest returns the reply that a request asks for, with none of it sent.
func parseRequest(tag uint32, body []byte, store *block.Store) (*reply, error) {
	body, valid := unseal(body)
	next := func(most uint64) int64 {
		v, n := binary.Uvarint(body)
		if n <= 0 || v > most {
			valid = false
			return 0
		}
		body = body[n:]
		return int64(v)
	}
	const maxBytes = 1 << 60
	r := &reply{tag: tag, store: store, skip: next(maxBytes), credit: next(maxBytes)}
	r.blocks = make([]wanted, 0, min(len(body)/4, MaxBlocks))
	for valid && len(body) > 0 && len(r.blocks) < MaxBlocks {
		id := block.ID{Map: int32(next(math.MaxUint32)), Attempt: int32(next(math.MaxUint32)), Number: int32(next(math.MaxUint32))}
		r.blocks = append(r.blocks, wanted{id, next(maxBytes)})
	}
	if !valid || len(body) > 0 || len(r.blocks) == 0 || r.skip >= r.blocks[0].size {
		return nil, fmt.Errorf("%w: a request is malformed, or names more than %d blocks", ErrProtocol, MaxBlocks)
	}
	return r, nil
}

const (
	causeOther byte = iota
	causeMissing
	causeCorrupt
)

func appendFailure(dst []byte, tag uint32, err error) []byte {
	cause := causeOther
	switch {
	case errors.Is(err, block.ErrMissing), errors.Is(err, fs.ErrNotExist):
		cause = causeMissing
	case errors.Is(err, block.ErrCorrupt), errors.Is(err, io.ErrUnexpectedEOF):
		cause = causeCorrupt
	}
	text := err.Error()
	text = text[:min(len(text), maxFailure-1)]
	return append(append(Header{KindFailure, tag, 1 + len(text)}.Append(dst), cause), text...)
}

// ParseFailure returns the error in the body of a failure message.
func ParseFailure(body []byte) error {
	causes := map[byte]error{causeMissing: block.ErrMissing, causeCorrupt: block.ErrCorrupt}
	return &serverError{cause: causes[body[0]], text: string(body[1:])}
}

type serverError struct {
	cause error
	text  string
}

func (e *serverError) Error() string { return fmt.Sprintf("the server reports %q", e.text) }

func (e *serverError) Unwrap() error { return e.cause }
