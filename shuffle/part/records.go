package part

import (
	"encoding/binary"
	"fmt"

	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/block"
)

// checkRecords reports a decoded batch whose lengths do not divide it into Len
// records. A checksum only says that a frame is as its writer made it. This
// looks at every record of a Variable layout, and at none of a fixed one.
func checkRecords(b shuffle.Batch) error {
	if b.Layout.Width() > 0 {
		return nil
	}
	data, at, n := b.Data, 0, 0
	fixed, lengths := max(b.Layout.Key, 0)+max(b.Layout.Value, 0), 1
	if b.Layout.Key < 0 && b.Layout.Value < 0 {
		lengths = 2
	}
	for ; at < len(data); n++ {
		size := fixed
		for range lengths {
			if at < len(data) && data[at] < 0x80 {
				size, at = size+int(data[at]), at+1
				continue
			}
			length, width := binary.Uvarint(data[at:])
			if width <= 0 || length > shuffle.MaxRecordSize || data[at+width-1] == 0 {
				return fmt.Errorf("%w: record %d of a frame has a malformed length", block.ErrCorrupt, n)
			}
			size, at = size+int(length), at+width
		}
		at += size
	}
	if at != len(data) || n != b.Len {
		return fmt.Errorf("%w: a frame of %d bytes does not hold the %d records that it claims", block.ErrCorrupt, len(data), b.Len)
	}
	return nil
}
