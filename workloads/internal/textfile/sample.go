package textfile

import (
	"errors"
	"io"
	"os"
)

const (
	// Many small blocks follow data that is sorted or clustered; large ones suit disks.
	wantBlocks = 16 << 10
	minBlock   = 4 << 10
	maxBlock   = 256 << 10
)

// SuitsBlocks reports whether a plain file is best sampled by [File.Blocks]: it must
// give hundreds of blocks, or be slow to read in full.
func (f File) SuitsBlocks(share float64) bool {
	return share <= 0.5 && (float64(f.Size)*share >= 256*minBlock || f.Size >= 256<<20)
}

// Blocks reads only a share of a plain file, past offset from: one block, at a
// random place, out of each of many equal stretches. next returns the index of
// the first delimiter, or -1. A word or row belongs to the block that holds the
// delimiter before it, so long ones are no likelier than short ones.
func (f File) Blocks(from int64, share float64, next func([]byte) int, yield func([]byte) error) error {
	file, err := os.Open(f.Path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }() // Nothing was written.
	span := float64(f.Size - from)
	count := max(int64(span*share/min(max(span*share/wantBlocks, minBlock), maxBlock)), 1)
	stretch := span / float64(count)
	size := max(int(stretch*share), 1)
	for i := range count {
		offset := from + int64(stretch*(float64(i)+f.Random.Float()*(1-share)))
		block, err := readBlock(file, offset, size, next)
		if err == nil {
			err = yield(block)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func readBlock(file *os.File, offset int64, size int, next func([]byte) int) ([]byte, error) {
	for extra := 1 << 10; extra <= maxRow; extra *= 4 {
		data := make([]byte, size+extra)
		n, err := file.ReadAt(data, offset)
		if err != nil && !errors.Is(err, io.EOF) {
			return nil, err
		}
		data = data[:n]
		start := next(data)
		if start < 0 || start >= size {
			return nil, nil
		}
		if end := next(data[min(size, n):]); end >= 0 {
			return data[start : size+end], nil
		}
		if n < size+extra {
			return data[start:], nil
		}
	}
	return nil, ErrTooLong
}
