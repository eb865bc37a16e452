package writer

import (
	"fmt"
	"sync"

	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/block"
	"github.com/shufflebench/shufflebench/shuffle/memory"
	"github.com/shufflebench/shufflebench/shuffle/vfs"
)

// indexedCost is what an indexed output takes before its index is read.
const indexedCost = 2*handleCost + 128

// indexed is the output of one attempt: its blocks in order in a data file, and
// an index file that holds one frame, whose payload is a [shuffle.Index].
type indexed struct {
	data, indexFile *vfs.Handle
	indexSize       int
	metadata        *memory.Grant

	mu     sync.Mutex
	loaded bool
	index  shuffle.Index
}

func (o *indexed) writeIndex(index shuffle.Index) error {
	buf := append(make([]byte, block.HeaderSize, block.HeaderSize+len(index)), index...)
	frame := block.NewEncoder(shuffle.NoCompression).Seal(buf, 1)
	o.indexSize = len(frame)
	return o.indexFile.WriteAt(frame, 0)
}

// readIndex goes to the file until it has once been read without fault.
func (o *indexed) readIndex() (index shuffle.Index, err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.loaded {
		return o.index, nil
	}
	frame := make(block.Frame, o.indexSize)
	if err := o.indexFile.ReadAt(frame, 0); err != nil {
		return nil, err
	}
	if err := frame.Verify(); err != nil {
		return nil, fmt.Errorf("%s: %w", o.indexFile.Name(), err)
	}
	if o.index, err = shuffle.ParseIndex(frame[block.HeaderSize:]); err != nil {
		return nil, fmt.Errorf("%s: %w: %w", o.indexFile.Name(), block.ErrCorrupt, err)
	}
	o.loaded = true
	o.metadata.Charge(int64(len(frame)))
	return o.index, nil
}

func (o *indexed) Extents(dst []block.Extent, number int) ([]block.Extent, error) {
	index, err := o.readIndex()
	if err != nil {
		return dst, err
	}
	return run{file: o.data, blocks: index}.appendBlock(dst, number), nil
}
