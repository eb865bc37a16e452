package push

import (
	"cmp"
	"errors"
	"io"
	"slices"
	"sync"

	"github.com/shufflebench/shufflebench/shuffle/block"
	"github.com/shufflebench/shufflebench/shuffle/memory"
	"github.com/shufflebench/shufflebench/shuffle/part"
)

// A merger keeps the merged files of the partitions that its executor will reduce.
// Each block is stored with its label, so there is no index in memory.
type merger struct {
	host       part.Host
	buffers    *memory.Grant
	bufferSize int

	mu    sync.Mutex
	files map[int32]*mergedFile // by partition
}

func newMerger(host part.Host) *merger {
	// The files' buffers take at most an eighth of the budget.
	share, partitions := host.Memory.Limit()/8, int64(host.Job.Reducers()/host.Job.Executors+1)
	return &merger{
		host: host, buffers: host.Memory.Reserve(2 * share), files: map[int32]*mergedFile{},
		bufferSize: int(min(share/partitions, int64(host.FrameSize()))),
	}
}

func (m *merger) file(partition int32, create bool) *mergedFile {
	const fileCost = 192 // bytes of heap
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.files[partition] == nil && create {
		m.files[partition] = &mergedFile{merger: m}
		m.buffers.Charge(fileCost)
	}
	return m.files[partition]
}

// merge appends a block to its partition's file. It fails only if next does: a
// block that cannot be written is left out, and fetched later.
func (m *merger) merge(l label, labelFrame block.Frame, next nextFrame) error {
	file := m.file(l.Number, true)
	var to *claim
	err := l.frames(next, func(frame block.Frame) error {
		if to == nil {
			if int64(len(frame)) == l.size && file.appendSmall(labelFrame, frame) {
				return nil
			}
			to = file.claim(int64(len(labelFrame)) + l.size)
			to.write(labelFrame)
		}
		to.write(frame)
		return nil
	})
	if to != nil && err == nil {
		file.commit(to)
	}
	return err
}

// ReadHeld implements [part.Holder].
func (m *merger) ReadHeld(mem *memory.Grant, refs []part.Ref, deliver func(int, block.Frame) error) error {
	file := m.file(refs[0].Number, false)
	if file == nil {
		return nil
	}
	reader := block.NewReader(mem, 4*m.host.FrameSize())
	defer reader.Close()
	reader.Reset(file.extents())
	var deliverErr error
	err := readMerged(reader, refs, func(i int, frame block.Frame) error {
		deliverErr = deliver(i, frame)
		return deliverErr
	})
	if err != nil && deliverErr == nil {
		// The reducer's next attempt goes back to the maps' own copies.
		m.mu.Lock()
		defer m.mu.Unlock()
		delete(m.files, refs[0].Number)
	}
	return err
}

// readMerged delivers the blocks that refs name. It skips those of other attempts, and repeats.
func readMerged(reader *block.Reader, refs []part.Ref, deliver func(int, block.Frame) error) error {
	taken, next := make([]bool, len(refs)), framesOf(reader)
	for {
		frame, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		l, err := parseLabel(frame)
		if err != nil {
			return err
		}
		i, found := slices.BinarySearchFunc(refs, l.Map, func(r part.Ref, id int32) int { return cmp.Compare(r.Map, id) })
		wanted := found && refs[i].ID == l.ID && refs[i].Size == l.size && !taken[i]
		err = l.frames(next, func(frame block.Frame) error {
			if !wanted {
				return nil
			}
			taken[i] = true
			return deliver(i, frame)
		})
		if err != nil {
			return err
		}
	}
}
