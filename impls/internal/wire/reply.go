package wire

import (
	"fmt"
	"sync"

	"github.com/shufflebench/shufflebench/shuffle/block"
)

const (
	gatherSize = 128 << 10
	// Below these sizes, copying an extent costs less than giving it its own entry
	// in a writev, or its own sendfile.
	minUncopied = 512
	minSendfile = 32 << 10
	// maxBuffers keeps a chunk within one writev on Linux and macOS.
	maxBuffers = 1024
)

// A Chunk is one message to a client.
type Chunk struct {
	// Buffers hold the message. They are valid until the chunk is next filled.
	Buffers [][]byte

	tag      uint32
	file     block.Extent // if it has a size, the message is this and not Buffers
	gathered []byte       // the header, and copies of small extents
	listed   int          // how much of gathered is in Buffers
}

var chunks = sync.Pool{New: func() any { return NewChunk() }}

// NewChunk returns a chunk to be filled again and again.
func NewChunk() *Chunk { return &Chunk{gathered: make([]byte, 0, HeaderSize+gatherSize)} }

// listGathered adds the bytes copied since its last call to Buffers.
func (c *Chunk) listGathered() {
	if len(c.gathered) > c.listed {
		c.Buffers, c.listed = append(c.Buffers, c.gathered[c.listed:]), len(c.gathered)
	}
}

// add takes up to size bytes from the start of e, and returns how many.
func (c *Chunk) add(e *block.Extent, size int64) (int64, error) {
	if e.File == nil && size >= minUncopied {
		c.listGathered()
		c.Buffers = append(c.Buffers, e.Memory[:size])
		return size, nil
	}
	room := c.gathered[len(c.gathered):cap(c.gathered)]
	room = room[:min(size, int64(len(room)))]
	if e.File == nil {
		copy(room, e.Memory)
	} else if err := e.File.ReadAt(room, e.Offset); err != nil {
		return 0, err
	}
	c.gathered = c.gathered[:len(c.gathered)+len(room)]
	return int64(len(room)), nil
}

// full allows for the three buffers that one more extent can add: itself, and copies on each side.
func (c *Chunk) full() bool {
	return len(c.gathered) == cap(c.gathered) || len(c.Buffers)+3 > maxBuffers
}

// A reply is what is left to send for one request. It looks up a block only on
// reaching it, so that a failure falls at that block's place in the reply.
type reply struct {
	tag          uint32
	store        *block.Store
	skip, credit int64
	blocks       []wanted       // after the current one
	extents      []block.Extent // of the current block
	at           int            // the first of them with bytes left
	err          error
}

// fill makes c the reply's next message, and reports whether more will follow.
func (r *reply) fill(c *Chunk, limit int64, zeroCopy bool) bool {
	*c = Chunk{tag: r.tag, Buffers: c.Buffers[:0], gathered: c.gathered[:HeaderSize]}
	var size int64
	for size < limit && !c.full() && r.err == nil && !r.sent() {
		if r.at == len(r.extents) {
			r.err = r.nextBlock()
			continue
		}
		e := &r.extents[r.at]
		n := min(e.Size, limit-size)
		if zeroCopy && e.File != nil && n >= minSendfile {
			if size == 0 {
				c.file, size = block.Extent{File: e.File, Offset: e.Offset, Size: n}, n
				r.drop(n)
			}
			break
		}
		n, r.err = c.add(e, n)
		r.drop(n)
		size += n
	}
	if size == 0 {
		c.Buffers = append(c.Buffers, appendFailure(c.gathered[:0], r.tag, r.err))
		return false
	}
	Header{KindData, r.tag, int(size)}.Append(c.gathered[:0])
	c.listGathered()
	r.credit -= size
	return r.err != nil || !r.sent()
}

func (r *reply) sent() bool { return len(r.blocks) == 0 && r.at == len(r.extents) }

func (r *reply) nextBlock() error {
	want := r.blocks[0]
	extents, err := r.store.Extents(r.extents[:0], want.id)
	if err != nil {
		return err
	}
	var size int64
	for i := range extents {
		size += extents[i].Size
	}
	if size != want.size || size == 0 {
		return fmt.Errorf("%w: %v has %d bytes, and its status says %d", block.ErrCorrupt, want.id, size, want.size)
	}
	r.blocks, r.extents, r.at = r.blocks[1:], extents, 0
	r.drop(r.skip)
	r.skip = 0
	return nil
}

// drop passes over bytes of the current block, and any empty extents after them.
func (r *reply) drop(size int64) {
	for ; r.at < len(r.extents); r.at++ {
		e := &r.extents[r.at]
		if size < e.Size {
			if e.File == nil {
				e.Memory = e.Memory[size:]
			}
			e.Offset, e.Size = e.Offset+size, e.Size-size
			return
		}
		size -= e.Size
	}
}
