package block

import (
	"errors"
	"fmt"
	"sync"

	"github.com/shufflebench/shufflebench/shuffle/vfs"
)

// ErrMissing is the cause of a failure to find a block.
var ErrMissing = errors.New("missing block")

// An ID names a block within its job. A map belongs to one input.
type ID struct {
	Map, Attempt int32
	// Number is the block's number in its map's status: as a rule, its partition.
	Number int32
}

func (id ID) String() string {
	return fmt.Sprintf("block %d of map %d (attempt %d)", id.Number, id.Map, id.Attempt)
}

// An Extent is whole frames in memory, or Size bytes of them in a file.
type Extent struct {
	Memory       []byte
	File         *vfs.Handle
	Offset, Size int64
}

// InMemory returns the extent of frames that stay in memory until the job ends.
func InMemory(frames []byte) Extent { return Extent{Memory: frames, Size: int64(len(frames))} }

// AppendExtent adds e to a list, as part of the last one if it follows it in a file.
func AppendExtent(extents []Extent, e Extent) []Extent {
	if n := len(extents); n > 0 {
		if last := &extents[n-1]; e.File != nil && last.File == e.File && last.Offset+last.Size == e.Offset {
			last.Size += e.Size
			return extents
		}
	}
	return append(extents, e)
}

// An Output is the finished blocks of one map attempt. Goroutines share it.
type Output interface {
	// Extents appends those of one block to dst; an empty block has none.
	Extents(dst []Extent, number int) ([]Extent, error)
}

// A Store holds the blocks on one executor. The zero value is empty.
type Store struct {
	mu      sync.RWMutex
	outputs map[attempt]Output
	copies  map[ID][]Extent
}

type attempt struct{ mapID, number int32 }

// Commit makes a map attempt's blocks visible, all at once.
func (s *Store) Commit(mapID, attemptNumber int, out Output) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.outputs == nil {
		s.outputs = map[attempt]Output{}
	}
	s.outputs[attempt{int32(mapID), int32(attemptNumber)}] = out
}

// AddCopy keeps a whole block that was fetched early from another executor.
func (s *Store) AddCopy(id ID, extents []Extent) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.copies == nil {
		s.copies = map[ID][]Extent{}
	}
	s.copies[id] = extents
}

// HasCopy reports whether AddCopy has been given the block.
func (s *Store) HasCopy(id ID) bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.copies[id] != nil
}

// Extents appends a block's extents to dst. Statuses list no empty block, so
// one that has no extents is [ErrMissing].
func (s *Store) Extents(dst []Extent, id ID) ([]Extent, error) {
	s.mu.RLock()
	out, copied := s.outputs[attempt{id.Map, id.Attempt}], s.copies[id]
	s.mu.RUnlock()
	extents := append(dst, copied...) //nolint:gocritic // dst's length is needed below
	if out != nil && id.Number >= 0 {
		var err error
		if extents, err = out.Extents(dst, int(id.Number)); err != nil {
			return dst, fmt.Errorf("%v: %w", id, err)
		}
	}
	if len(extents) == len(dst) {
		return dst, fmt.Errorf("%w: %v", ErrMissing, id)
	}
	return extents, nil
}
