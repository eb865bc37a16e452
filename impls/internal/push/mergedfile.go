package push

import (
	"slices"
	"sync"

	"github.com/shufflebench/shufflebench/shuffle/block"
	"github.com/shufflebench/shufflebench/shuffle/vfs"
)

// A mergedFile is the pushed blocks of one partition. Several pushes may write
// to it at once, each in a range that it has claimed.
type mergedFile struct {
	merger *merger

	mu   sync.Mutex
	file *vfs.Handle
	size int64
	// holes are the claims, in order, that are still being written or have failed.
	holes []*claim
	buf   []byte // whole small blocks that have no range yet
}

// A claim is a range of a merged file.
type claim struct {
	file           *vfs.Handle // nil after a failure
	start, at, end int64
}

// appendSmall buffers a block of one frame, and reports false if it is too large or there is no memory.
func (f *mergedFile) appendSmall(labelFrame, frame block.Frame) bool {
	size, m := len(labelFrame)+len(frame), f.merger
	if size > m.bufferSize/2 {
		return false
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.buf == nil {
		if f.buf = m.buffers.TryAlloc(m.bufferSize); f.buf == nil {
			return false
		}
		f.buf = f.buf[:0]
	}
	if len(f.buf)+size > cap(f.buf) {
		f.flush()
	}
	f.buf = append(append(f.buf, labelFrame...), frame...)
	return true
}

// flush appends the buffered blocks, or drops them if it cannot. The caller holds f.mu.
func (f *mergedFile) flush() {
	if len(f.buf) > 0 && f.create() && f.file.WriteAt(f.buf, f.size) == nil {
		f.size += int64(len(f.buf))
	}
	f.buf = f.buf[:0]
}

// create makes the file if need be, and reports whether there is one. The caller holds f.mu.
func (f *mergedFile) create() bool {
	if f.file == nil {
		file, err := f.merger.host.Scratch.Create("merged")
		if err != nil {
			return false
		}
		f.file = file
		f.merger.host.Counters.Files.Add(1)
	}
	return true
}

func (f *mergedFile) claim(size int64) *claim {
	f.mu.Lock()
	defer f.mu.Unlock()
	if !f.create() {
		return &claim{}
	}
	c := &claim{file: f.file, start: f.size, at: f.size, end: f.size + size}
	f.size, f.holes = c.end, append(f.holes, c)
	return c
}

// extents lists the file without its holes. Usually that is one extent.
func (f *mergedFile) extents() (extents []block.Extent) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.flush()
	f.merger.buffers.Free(f.buf)
	f.buf = nil
	var at int64
	for _, hole := range f.holes {
		extents, at = append(extents, block.Extent{File: f.file, Offset: at, Size: hole.start - at}), hole.end
	}
	return append(extents, block.Extent{File: f.file, Offset: at, Size: f.size - at})
}

func (c *claim) write(data []byte) {
	if c.file != nil && c.file.WriteAt(data, c.at) != nil {
		c.file = nil
	}
	c.at += int64(len(data))
}

// commit makes a claim visible to readers, if every write to it succeeded.
func (f *mergedFile) commit(c *claim) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if c.file != nil {
		f.holes = slices.DeleteFunc(f.holes, func(hole *claim) bool { return hole == c })
	}
}
