package part

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"time"

	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/block"
	"github.com/shufflebench/shufflebench/shuffle/memory"
	"github.com/shufflebench/shufflebench/shuffle/timeline"
)

// Refs lists the non-empty blocks with one number, in the order of statuses.
func Refs(statuses []shuffle.MapStatus, number int) []Ref {
	var refs []Ref
	for i := range statuses {
		s := &statuses[i]
		if size := s.Blocks.Find(number).Size; size > 0 {
			id := block.ID{Map: int32(s.Map), Attempt: int32(s.Attempt), Number: int32(number)}
			refs = append(refs, Ref{ID: id, Executor: s.Executor, Size: size, Input: s.Input, Sorted: s.Sorted})
		}
	}
	return refs
}

// A Gatherer reads blocks from wherever they are.
type Gatherer struct {
	Host Host
	// Fetcher is nil when the job has one executor.
	Fetcher Fetcher
	// Holder, if set, is asked for the blocks first.
	Holder Holder
}

// Gather passes the records of the blocks to consume; [Origin.Block] indexes
// refs. It reads the blocks in the host's store while the others are on their way.
func (g Gatherer) Gather(ctx context.Context, mem *memory.Grant, refs []Ref, consume func(Origin, shuffle.Batch) error) error {
	track := timeline.Of(ctx)
	defer track.Begin(timeline.Fetch).End()
	decoder := block.NewDecoder(mem)
	defer decoder.Close()
	sizes := make([]int64, len(refs))
	deliver := func(i int, frame block.Frame, lent bool) error {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		ref := &refs[i]
		b, err := decoder.Decode(frame, g.Host.Job.Layouts[ref.Input])
		// Only records that never left this executor's memory are trusted.
		if err == nil && (!lent || ref.Executor != g.Host.ID) {
			err = checkRecords(b)
		}
		if err != nil {
			return ref.failed(err)
		}
		sizes[i] += int64(len(frame))
		track.Add(int64(len(frame)), b.Len)
		return consume(Origin{Block: i, Input: ref.Input, Sorted: ref.Sorted, Lent: lent && !frame.Compressed()}, b)
	}

	if g.Holder != nil && len(refs) > 0 {
		if err := g.Holder.ReadHeld(mem, refs, func(i int, frame block.Frame) error { return deliver(i, frame, false) }); err != nil {
			return err
		}
	}
	var local, remote []int
	var wanted []Ref
	for i, ref := range refs {
		switch {
		case sizes[i] > 0: // the holder had it
		case ref.Executor == g.Host.ID || g.Host.Store.HasCopy(ref.ID):
			local = append(local, i)
		default:
			remote, wanted = append(remote, i), append(wanted, ref)
		}
	}
	var stream Stream
	if len(remote) > 0 {
		stream = g.Fetcher.Fetch(ctx, mem, wanted)
		defer stream.Close()
	}
	err := g.readLocal(mem, refs, local, deliver)
	if err == nil && stream != nil {
		err = g.readRemote(stream, remote, deliver)
	}
	if err != nil {
		return err
	}
	for i, ref := range refs {
		if sizes[i] != ref.Size {
			return ref.failed(fmt.Errorf("%w: it has %d bytes, and its status says %d", block.ErrCorrupt, sizes[i], ref.Size))
		}
	}
	return nil
}

// A deliverFunc takes a frame of the block refs[i].
type deliverFunc func(i int, frame block.Frame, lent bool) error

func (g Gatherer) readLocal(mem *memory.Grant, refs []Ref, local []int, deliver deliverFunc) error {
	reader := block.NewReader(mem, 4*g.Host.FrameSize())
	defer reader.Close()
	var extents []block.Extent
	for _, i := range local {
		var err error
		if extents, err = g.Host.Store.Extents(extents[:0], refs[i].ID); err != nil {
			return refs[i].failed(err)
		}
		for reader.Reset(extents); ; {
			frame, err := reader.Next()
			if errors.Is(err, io.EOF) {
				break
			}
			if err != nil {
				return refs[i].failed(err)
			}
			if err := deliver(i, frame, reader.Lent()); err != nil {
				return err
			}
		}
	}
	return nil
}

func (g Gatherer) readRemote(stream Stream, remote []int, deliver deliverFunc) error {
	for {
		start := time.Now()
		at, frame, err := stream.Next()
		g.Host.Counters.FetchWait.Add(int64(time.Since(start)))
		if err == io.EOF { //nolint:errorlint // a wrapped EOF is a broken connection
			return nil
		}
		if err != nil {
			return err
		}
		if err := deliver(remote[at], frame, false); err != nil {
			return err
		}
	}
}

// failed names the block in an error from reading it, so that its map can be run again.
func (r Ref) failed(err error) error {
	switch {
	case errors.Is(err, fs.ErrNotExist):
		err = fmt.Errorf("%w: %w", block.ErrMissing, err)
	case errors.Is(err, io.ErrUnexpectedEOF):
		err = fmt.Errorf("%w: %w", block.ErrCorrupt, err)
	}
	return &shuffle.FetchError{Executor: r.Executor, Map: int(r.Map), Attempt: int(r.Attempt), Block: int(r.Number), Err: err}
}
