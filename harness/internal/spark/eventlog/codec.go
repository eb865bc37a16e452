package eventlog

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"math/bits"
	"slices"
	"strings"

	"github.com/klauspost/compress/snappy"
	"github.com/pierrec/lz4/v4"

	"github.com/shufflebench/shufflebench/internal/textio"
)

const (
	lz4Magic    = "LZ4Block"
	snappyMagic = "\x82SNAPPY\x00"
	// maxBlock is lz4-java's limit. Spark's blocks are 32 KiB by default.
	maxBlock = 32 << 20
)

var (
	errLZ4    = errors.New("damaged lz4 block")
	errSnappy = errors.New("damaged snappy block")
	errLZF    = errors.New("lzf logs cannot be read; set spark.eventLog.compression.codec to zstd, lz4 or snappy, and run the job again")
)

// openText is [textio.Open] with the stream formats of Spark's codecs added.
func openText(file io.Reader) (io.Reader, error) {
	r := bufio.NewReaderSize(file, 64<<10)
	head, _ := r.Peek(len(lz4Magic)) // The next read repeats an error.
	switch magic := string(head); {
	case magic == lz4Magic:
		return &blockStream{r: r, next: (*blockStream).nextLZ4}, nil
	case magic == snappyMagic:
		return &blockStream{r: r, next: (*blockStream).nextSnappy}, nil
	case strings.HasPrefix(magic, "ZV\x00"), strings.HasPrefix(magic, "ZV\x01"):
		return nil, errLZF
	}
	text, _, err := textio.Open(r)
	return text, err
}

// A blockStream reads what Java's lz4 and snappy libraries write. Each has a
// stream format of its own, which is not the codec's standard frame format.
type blockStream struct {
	r io.Reader
	// next returns a block's text, which is valid until the following call.
	next         func(*blockStream) ([]byte, error)
	packed, text []byte
	unread       []byte
}

func (s *blockStream) Read(p []byte) (int, error) {
	for len(s.unread) == 0 {
		block, err := s.next(s)
		if err != nil {
			return 0, err
		}
		s.unread = block
	}
	n := copy(p, s.unread)
	s.unread = s.unread[n:]
	return n, nil
}

// header reads the start of a block, before which the stream may end.
func (s *blockStream) header(size int) ([]byte, error) {
	s.packed = slices.Grow(s.packed[:0], size)[:size]
	_, err := io.ReadFull(s.r, s.packed)
	return s.packed, err
}

// body reads the rest of a block, over its header.
func (s *blockStream) body(size int) ([]byte, error) {
	body, err := s.header(size)
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	return body, err
}

// nextLZ4 reads a block of LZ4BlockOutputStream. Numbers are little-endian.
//
//	"LZ4Block" | method<<4 + level | packed size: 4 | text size: 4 | checksum: 4 | packed bytes
//
// An empty block ends a stream, and another stream may follow.
func (s *blockStream) nextLZ4() ([]byte, error) {
	const (
		stored, compressed = 1, 2
		seed               = 0x9747b28c
		checksumBits       = 1<<28 - 1
	)
	h, err := s.header(21)
	if err != nil {
		return nil, err
	}
	method, packedSize, size, checksum := h[8]>>4, binary.LittleEndian.Uint32(h[9:]), binary.LittleEndian.Uint32(h[13:]), binary.LittleEndian.Uint32(h[17:])
	if string(h[:8]) != lz4Magic || method != stored && method != compressed || size > maxBlock || packedSize > size {
		return nil, errLZ4
	}
	text, err := s.body(int(packedSize))
	if err != nil || size == 0 {
		return nil, err
	}
	if method == compressed {
		s.text = slices.Grow(s.text[:0], int(size))[:size]
		n, err := lz4.UncompressBlock(text, s.text)
		if err != nil {
			return nil, errLZ4
		}
		text = s.text[:n]
	}
	if len(text) != int(size) || xxh32(text, seed)&checksumBits != checksum {
		return nil, errLZ4
	}
	return text, nil
}

// nextSnappy reads a block of SnappyOutputStream, or the header that starts
// each stream. Numbers are big-endian, and there is no checksum.
//
//	"\x82SNAPPY\x00" | version: 4 | least version: 4
//	packed size: 4 | packed bytes
func (s *blockStream) nextSnappy() ([]byte, error) {
	h, err := s.header(4)
	if err != nil {
		return nil, err
	}
	if string(h) == snappyMagic[:4] {
		_, err := s.body(12)
		return nil, err
	}
	packedSize := binary.BigEndian.Uint32(h)
	if packedSize > maxBlock {
		return nil, errSnappy
	}
	packed, err := s.body(int(packedSize))
	if err != nil {
		return nil, err
	}
	if size, err := snappy.DecodedLen(packed); err != nil || size > maxBlock {
		return nil, errSnappy
	}
	if s.text, err = snappy.Decode(s.text[:cap(s.text)], packed); err != nil {
		return nil, errSnappy
	}
	return s.text, nil
}

// xxh32 is the 32-bit xxHash. The lz4 package's own is internal, and takes no seed.
func xxh32(b []byte, seed uint32) uint32 {
	const p1, p2, p3, p4, p5 = 2654435761, 2246822519, 3266489917, 668265263, 374761393
	word, rotate := binary.LittleEndian.Uint32, bits.RotateLeft32
	h, size := seed+p5, uint32(len(b))
	if len(b) >= 16 {
		v1, v2, v3, v4 := seed+p1+p2, seed+p2, seed, seed-p1
		for ; len(b) >= 16; b = b[16:] {
			v1 = rotate(v1+word(b)*p2, 13) * p1
			v2 = rotate(v2+word(b[4:])*p2, 13) * p1
			v3 = rotate(v3+word(b[8:])*p2, 13) * p1
			v4 = rotate(v4+word(b[12:])*p2, 13) * p1
		}
		h = rotate(v1, 1) + rotate(v2, 7) + rotate(v3, 12) + rotate(v4, 18)
	}
	for h += size; len(b) >= 4; b = b[4:] {
		h = rotate(h+word(b)*p3, 17) * p4
	}
	for _, c := range b {
		h = rotate(h+uint32(c)*p5, 11) * p1
	}
	h = (h ^ h>>15) * p2
	h = (h ^ h>>13) * p3
	return h ^ h>>16
}
