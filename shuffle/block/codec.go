package block

import (
	"fmt"
	"sync"

	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"

	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/memory"
)

type codecID uint32

const (
	plain codecID = iota
	lz4Block
	zstdFrame
)

// The options are constant and valid, so neither constructor can fail. Both
// coders serve many goroutines, and start none for whole-buffer calls.
var (
	zstdEncoder = sync.OnceValue(func() *zstd.Encoder {
		e, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderCRC(false), zstd.WithWindowSize(1<<17))
		return e
	})
	zstdDecoder = sync.OnceValue(func() *zstd.Decoder {
		d, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.WithDecodeAllCapLimit(true))
		return d
	})
)

// An Encoder seals frames, for one goroutine.
type Encoder struct {
	codec  shuffle.Codec
	packed []byte
}

// NewEncoder returns an encoder that compresses with codec.
func NewEncoder(codec shuffle.Codec) *Encoder { return &Encoder{codec: codec} }

// Seal makes a frame in place of buf, which holds HeaderSize spare bytes and
// then the records. The frame is never longer than buf: records that do not
// shrink stay as they are.
func (e *Encoder) Seal(buf []byte, records int) Frame {
	raw := buf[HeaderSize:]
	codec, packed := e.compress(raw)
	if codec == plain || len(packed) >= len(raw) {
		return Frame(buf).seal(plain, len(raw), records)
	}
	return Frame(buf[:HeaderSize+copy(raw, packed)]).seal(codec, len(raw), records)
}

func (e *Encoder) compress(raw []byte) (codecID, []byte) {
	switch e.codec {
	case shuffle.LZ4:
		if cap(e.packed) < len(raw) {
			e.packed = make([]byte, len(raw))
		}
		// Either an error or 0 says that the result would not fit.
		if n, err := lz4.CompressBlock(raw, e.packed[:len(raw)], nil); err == nil && n > 0 {
			return lz4Block, e.packed[:n]
		}
		return plain, nil
	case shuffle.Zstd:
		e.packed = zstdEncoder().EncodeAll(raw, e.packed[:0])
		return zstdFrame, e.packed
	default:
		return plain, nil
	}
}

// A Decoder turns verified frames into batches, for one goroutine.
type Decoder struct {
	mem *memory.Grant
	buf []byte
}

// NewDecoder returns a decoder that takes a buffer from mem if it needs one.
func NewDecoder(mem *memory.Grant) *Decoder { return &Decoder{mem: mem} }

// Decode returns the frame's records. They are valid while the frame is, and
// until the next call.
func (d *Decoder) Decode(f Frame, layout shuffle.Layout) (shuffle.Batch, error) {
	b := shuffle.Batch{Layout: layout, Data: f[HeaderSize:len(f):len(f)], Len: f.Records()}
	size, width := f.rawSize(), layout.Width()
	if size > shuffle.MaxRecordSize || b.Len > size || width > 0 && b.Len*width != size {
		return shuffle.Batch{}, fmt.Errorf("%w: %d records cannot take %d bytes", ErrCorrupt, b.Len, size)
	}
	if f.codec() != plain {
		var err error
		if b.Data, err = d.expand(f.codec(), b.Data, size); err != nil {
			return shuffle.Batch{}, fmt.Errorf("%w: %w", ErrCorrupt, err)
		}
	}
	if len(b.Data) != size {
		return shuffle.Batch{}, fmt.Errorf("%w: a frame holds %d bytes, not %d", ErrCorrupt, len(b.Data), size)
	}
	return b, nil
}

func (d *Decoder) expand(codec codecID, packed []byte, size int) ([]byte, error) {
	if len(d.buf) < size {
		d.mem.Free(d.buf)
		d.buf = d.mem.Force(size + size/8)
	}
	switch codec {
	case lz4Block:
		n, err := lz4.UncompressBlock(packed, d.buf[:size])
		return d.buf[:max(n, 0)], err
	case zstdFrame:
		return zstdDecoder().DecodeAll(packed, d.buf[:0])
	default:
		return nil, fmt.Errorf("unknown codec %d", codec)
	}
}

// Close frees the buffer.
func (d *Decoder) Close() {
	d.mem.Free(d.buf)
	d.buf = nil
}
