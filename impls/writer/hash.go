package writer

import (
	"context"
	"errors"
	"fmt"

	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/block"
	"github.com/shufflebench/shufflebench/shuffle/memory"
	"github.com/shufflebench/shufflebench/shuffle/part"
)

// Hash streams each map task's records to a file per reducer: M×R files in all.
var Hash = part.WriterDesign{
	Name:    "hash",
	Summary: "a file and a buffer per reducer, written record by record",
	Start: func(_ context.Context, host part.Host) (part.Writer, error) {
		return &hashWriter{newBase(host)}, nil
	},
}

// Consolidated is Hash with a file per reducer for each task slot, to which the
// slot's tasks append: C×R files in all.
var Consolidated = part.WriterDesign{
	Name:    "consolidated",
	Summary: "like hash, but the tasks of a slot append to one group of files",
	Start: func(_ context.Context, host part.Host) (part.Writer, error) {
		return &consolidatedWriter{newBase(host), make([]fileGroup, host.Slots)}, nil
	},
}

type hashWriter struct{ base }

func (w *hashWriter) Write(ctx context.Context, _ shuffle.MapTask, mem *memory.Grant, split shuffle.Split) (part.Written, error) {
	return w.writeOwnFiles(func(out *buckets) error { return w.stream(ctx, mem, split, out) })
}

type consolidatedWriter struct {
	base
	groups []fileGroup // by slot
}

func (w *consolidatedWriter) Write(ctx context.Context, task shuffle.MapTask, mem *memory.Grant, split shuffle.Split) (part.Written, error) {
	group := &w.groups[task.Slot]
	if group.files == nil {
		const endCost = 8
		*group = newFileGroup(w.Job.Reducers())
		w.metadata.Charge(int64(w.Job.Reducers()) * (handleCost + pointerCost + endCost))
	}
	out := w.newBuckets(*group)
	if err := w.stream(ctx, mem, split, out); err != nil {
		return part.Written{}, err
	}
	return out.commit(), nil
}

// stream writes a split through a buffer for each reducer.
func (w *base) stream(ctx context.Context, mem *memory.Grant, split shuffle.Split, out *buckets) error {
	reducers, size := w.Job.Reducers(), max(w.Job.BufferSize, block.HeaderSize)
	slab, err := w.allocBuffers(mem, reducers*size)
	if err != nil {
		return fmt.Errorf("%d write buffers of %d bytes: %w", reducers, size, err)
	}
	w.Counters.Buffers.Add(int64(len(slab)))
	defer w.Counters.Buffers.Add(-int64(len(slab)))
	defer mem.Free(slab)

	s := &streamer{ctx: ctx, mem: mem, out: out, slab: slab, size: size, lanes: make([]part.Lane, reducers), oversized: noLane}
	for i := range s.lanes {
		s.reset(i)
	}
	if err := w.scatter(ctx, split, &part.Scatter{Lanes: s.lanes, MakeRoom: s.makeRoom}); err != nil {
		return err
	}
	for i := range s.lanes {
		if err := s.flush(i); err != nil {
			return err
		}
	}
	return nil
}

// allocBuffers goes past the budget if the buffers fail to fit only because of the
// metadata of earlier maps. Otherwise a job whose first map fitted could fail on a
// later one. The pool's peak shows the excess.
func (w *base) allocBuffers(mem *memory.Grant, size int) ([]byte, error) {
	slab, err := mem.Alloc(size)
	if errors.Is(err, memory.ErrOutOfMemory) && int64(size) <= min(mem.Share()+w.metadata.Held()/int64(w.Slots), w.slotBudget()) {
		return mem.Force(size), nil
	}
	return slab, err
}

const noLane = -1

// A streamer is the write buffers of one attempt. Each is sealed as a frame where it is.
type streamer struct {
	ctx   context.Context
	mem   *memory.Grant
	out   *buckets
	slab  []byte
	size  int
	lanes []part.Lane
	// oversized is the one lane that holds a record larger than a buffer.
	oversized int
}

func (s *streamer) reset(lane int) {
	at := lane * s.size
	s.lanes[lane] = part.Lane{Buf: s.slab[at : at+block.HeaderSize : at+s.size]}
}

func (s *streamer) flush(lane int) error {
	err := s.out.write(s.ctx, lane, s.lanes[lane])
	if lane == s.oversized {
		s.mem.Free(s.lanes[lane].Buf)
		s.oversized = noLane
	}
	s.reset(lane)
	return err
}

func (s *streamer) makeRoom(lane, size int) error {
	if err := s.flush(lane); err != nil || block.HeaderSize+size <= s.size {
		return err
	}
	if s.oversized != noLane {
		if err := s.flush(s.oversized); err != nil {
			return err
		}
	}
	s.lanes[lane].Buf, s.oversized = s.mem.Force(block.HeaderSize + size)[:block.HeaderSize], lane
	return nil
}
