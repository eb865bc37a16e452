package records

import (
	"unsafe"

	"github.com/shufflebench/shufflebench/shuffle/memory"
)

// An Arena hands out small pieces of large buffers, and frees them all at once.
type Arena struct {
	mem       *memory.Grant
	chunkSize int
	chunks    [][]byte
}

// A Place is an address in an Arena. It fits in 56 bits.
type Place = uint64

func place(chunk, offset int) Place { return uint64(chunk)<<32 | uint64(offset) }

// NewArena returns an arena that takes chunkSize bytes at a time from mem.
func NewArena(mem *memory.Grant, chunkSize int) *Arena {
	return &Arena{mem: mem, chunkSize: chunkSize}
}

// Take returns size bytes, or false if the budget refuses and force is not set.
func (a *Arena) Take(size int, force bool) (piece []byte, at Place, ok bool) {
	last := len(a.chunks) - 1
	if last < 0 || a.Room() < size {
		alloc := a.mem.TryAlloc
		if force {
			alloc = a.mem.Force
		}
		chunk := alloc(max(size, a.chunkSize))
		if chunk == nil {
			return nil, 0, false
		}
		a.chunks, last = append(a.chunks, chunk[:0]), last+1
	}
	start := len(a.chunks[last])
	a.chunks[last] = a.chunks[last][:start+size]
	return a.chunks[last][start:], place(last, start), true
}

// Room is the most that Take can return without a new chunk.
func (a *Arena) Room() int {
	if len(a.chunks) == 0 {
		return 0
	}
	last := a.chunks[len(a.chunks)-1]
	return cap(last) - len(last)
}

// At returns the bytes from a place to the end of its chunk.
func (a *Arena) At(at Place) []byte { return a.chunks[at>>32][uint32(at):] }

// Reset frees every piece.
func (a *Arena) Reset() {
	for _, chunk := range a.chunks {
		a.mem.Free(chunk)
	}
	a.chunks = a.chunks[:0]
}

// View presents a buffer from a memory grant as a slice of T, which must hold no pointers.
func View[T any](buf []byte) []T {
	var zero T
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(buf))), len(buf)/int(unsafe.Sizeof(zero)))
}
