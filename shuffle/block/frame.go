// Package block is the format and the store of shuffle blocks.
//
// A block is the records that one map attempt has for one reducer. It is a
// sequence of checksummed [Frame]s, kept in a list of [Extent]s in memory or in files.
//
// A map task seals its records into frames with an [Encoder], or lets a [Writer]
// seal them and append them to a file. It then commits an [Output], which lists
// each block's extents, to the executor's [Store]. Reducers and the block server
// find blocks there by [ID].
//
// Most reducers read blocks through part.Gatherer. Beneath that, a [Reader] turns
// extents back into verified frames, a [Splitter] does the same for bytes from a
// connection, and a [Decoder] turns a frame into a batch.
package block

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/zeebo/xxh3"

	"github.com/shufflebench/shufflebench/shuffle"
)

// ErrCorrupt is wrapped by every error about bytes that are not what was written.
var ErrCorrupt = errors.New("corrupt block")

const (
	// HeaderSize is the size of a frame's header.
	HeaderSize = 16
	// maxFrameSize bounds a frame, header included.
	maxFrameSize = HeaderSize + shuffle.MaxRecordSize
)

// A Frame is a header and a payload of whole records. Numbers are little-endian.
//
//	0   uint32  checksum: the low half of XXH3 over the rest of the frame
//	4   uint32  payload size as stored
//	8   uint32  payload size before compression; the top two bits are the codec
//	12  uint32  records
//	16  payload
type Frame []byte

const codecShift = 30

// Records is how many records the frame holds.
func (f Frame) Records() int { return int(binary.LittleEndian.Uint32(f[12:])) }

// Compressed reports whether the payload differs from the records.
func (f Frame) Compressed() bool { return f.codec() != plain }

func (f Frame) rawSize() int { return int(binary.LittleEndian.Uint32(f[8:]) & (1<<codecShift - 1)) }

func (f Frame) codec() codecID { return codecID(binary.LittleEndian.Uint32(f[8:]) >> codecShift) }

func (f Frame) checksum() uint32 { return uint32(xxh3.Hash(f[4:])) }

func (f Frame) seal(codec codecID, rawSize, records int) Frame {
	binary.LittleEndian.PutUint32(f[4:], uint32(len(f)-HeaderSize))
	binary.LittleEndian.PutUint32(f[8:], uint32(rawSize)|uint32(codec)<<codecShift)
	binary.LittleEndian.PutUint32(f[12:], uint32(records))
	binary.LittleEndian.PutUint32(f, f.checksum())
	return f
}

// Verify checks a frame that has been on disk or on the wire.
func (f Frame) Verify() error {
	if binary.LittleEndian.Uint32(f) != f.checksum() {
		return fmt.Errorf("%w: a frame of %d bytes fails its checksum", ErrCorrupt, len(f))
	}
	return nil
}

// FrameSize reads the size of a whole frame from its header. Left is how many
// bytes the block has from the frame's start; header holds that many, or HeaderSize.
func FrameSize(header []byte, left int64) (int, error) {
	if left < HeaderSize {
		return 0, fmt.Errorf("%w: it ends within a frame's header", ErrCorrupt)
	}
	size := HeaderSize + int64(binary.LittleEndian.Uint32(header[4:]))
	if size > min(left, maxFrameSize) {
		return 0, fmt.Errorf("%w: a frame claims %d bytes where at most %d fit", ErrCorrupt, size, min(left, maxFrameSize))
	}
	return int(size), nil
}
