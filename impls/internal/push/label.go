package push

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/block"
)

const maxLabelSize = block.HeaderSize + 4*binary.MaxVarintLen64

// A label names the block whose frames follow it. It is a frame too, and so has a checksum.
type label struct {
	block.ID
	size int64
}

// frame encodes the label in buf.
func (l label) frame(buf *[maxLabelSize]byte) block.Frame {
	b := buf[:block.HeaderSize]
	for _, n := range [...]int64{int64(l.Map), int64(l.Attempt), int64(l.Number), l.size} {
		b = binary.AppendUvarint(b, uint64(n))
	}
	return block.NewEncoder(shuffle.NoCompression).Seal(b, 1)
}

func parseLabel(f block.Frame) (label, error) {
	const maxSize = 1 << 50
	var fields [4]uint64
	rest := f[block.HeaderSize:]
	for i, most := range [...]uint64{math.MaxInt32, math.MaxInt32, math.MaxInt32, maxSize} {
		var n int
		if fields[i], n = binary.Uvarint(rest); n <= 0 || fields[i] > most {
			return label{}, fmt.Errorf("%w: a pushed block has a malformed label", block.ErrCorrupt)
		}
		rest = rest[n:]
	}
	return label{block.ID{Map: int32(fields[0]), Attempt: int32(fields[1]), Number: int32(fields[2])}, int64(fields[3])}, nil
}

// frames reads the labelled block's frames with next, and passes each to use.
func (l label) frames(next nextFrame, use func(block.Frame) error) error {
	for left := l.size; left > 0; {
		frame, err := next(left)
		if err != nil {
			return fmt.Errorf("%v: %w", l.ID, err)
		}
		if left -= int64(len(frame)); left < 0 {
			return fmt.Errorf("%w: %v is longer than its label says", block.ErrCorrupt, l.ID)
		}
		if err := use(frame); err != nil {
			return err
		}
	}
	return nil
}

// A nextFrame returns a verified frame of at most left bytes, valid until its next call.
type nextFrame func(left int64) (block.Frame, error)

// framesOf reads frames that must be there, so the end of the data is corruption.
func framesOf(r *block.Reader) nextFrame {
	return func(int64) (block.Frame, error) {
		frame, err := r.Next()
		if errors.Is(err, io.EOF) {
			err = fmt.Errorf("%w: it ends early", block.ErrCorrupt)
		}
		return frame, err
	}
}
