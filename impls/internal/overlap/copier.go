package overlap

import (
	"context"
	"io"

	"github.com/shufflebench/shufflebench/shuffle/block"
	"github.com/shufflebench/shufflebench/shuffle/memory"
	"github.com/shufflebench/shufflebench/shuffle/part"
	"github.com/shufflebench/shufflebench/shuffle/timeline"
	"github.com/shufflebench/shufflebench/shuffle/vfs"
)

// A copier fetches rounds of blocks. It lays a round end to end in memory or, if
// it does not fit, in a spill file.
type copier struct {
	host    part.Host
	fetcher part.Fetcher
	track   *timeline.Track
	mine    func(blockNumber int) bool
	copies  *memory.Grant // lasts until the job ends
	buffers *memory.Grant
	room    int64 // how many more blocks the bookkeeping can take

	file     *vfs.Handle
	fileSize int64
	// Small frames that follow each other in the file are written together.
	staged   []byte
	stagedAt int64
	diskErr  error
}

func newCopier(host part.Host, fetcher part.Fetcher, mine func(int) bool) *copier {
	limit := host.Memory.Limit()
	return &copier{
		host: host, fetcher: fetcher, mine: mine,
		copies:  host.Memory.Reserve(limit / copiesDivisor),
		buffers: host.Memory.Reserve(limit / fetchDivisor),
		room:    limit / ledgerDivisor / copyCost,
	}
}

// copyRound reports whether all the blocks, of size bytes in all, arrived. A
// failed fetch is not reported: the reducer's own will meet its cause, if it lasts.
func (c *copier) copyRound(ctx context.Context, refs []part.Ref, size int64) bool {
	if len(refs) == 0 || ctx.Err() != nil {
		return ctx.Err() == nil
	}
	defer c.track.Begin(timeline.Fetch).End()
	space := c.place(size)
	if c.diskErr != nil {
		return false
	}
	// Each extent grows as its block arrives.
	extents := make([]block.Extent, len(refs))
	at := space.Offset
	for i, ref := range refs {
		if space.File == nil {
			extents[i].Memory = space.Memory[at : at : at+ref.Size]
		} else {
			extents[i] = block.Extent{File: space.File, Offset: at}
		}
		at += ref.Size
	}
	complete := c.receive(ctx, refs, extents)
	if c.flush(); c.diskErr != nil {
		return false
	}

	var kept int64
	for i, ref := range refs {
		if extents[i].Size == ref.Size {
			c.host.Store.AddCopy(ref.ID, extents[i:i+1:i+1])
			c.track.Add(ref.Size, 0)
			kept++
		}
	}
	if kept == 0 {
		c.copies.Free(space.Memory)
	} else if space.File != nil {
		c.host.Counters.Spills.Add(1)
	}
	c.copies.Charge(kept * copyCost)
	return complete
}

func (c *copier) place(size int64) block.Extent {
	ledger := c.room * copyCost // still to come
	if c.copies.Held()+size+ledger <= c.copies.Share() {
		if buf := c.copies.TryAlloc(int(size)); buf != nil {
			return block.InMemory(buf)
		}
	}
	if c.file == nil {
		c.file, c.diskErr = c.host.Scratch.Create("spill")
		c.staged = c.buffers.Force(c.host.FrameSize())[:0]
	}
	c.fileSize += size
	return block.Extent{File: c.file, Offset: c.fileSize - size, Size: size}
}

func (c *copier) receive(ctx context.Context, refs []part.Ref, extents []block.Extent) (complete bool) {
	stream := c.fetcher.Fetch(ctx, c.buffers, refs)
	defer stream.Close()
	for c.diskErr == nil && ctx.Err() == nil {
		i, frame, err := stream.Next()
		if err != nil {
			return err == io.EOF //nolint:errorlint // a wrapped EOF is a broken connection
		}
		e := &extents[i]
		switch {
		case e.Size+int64(len(frame)) > refs[i].Size:
			e.Size = 0
			return false
		case e.File == nil:
			e.Memory = append(e.Memory, frame...)
		default:
			c.stage(frame, e.Offset+e.Size)
		}
		e.Size += int64(len(frame))
	}
	return false
}

func (c *copier) stage(frame []byte, offset int64) {
	if len(frame) > cap(c.staged)/4 {
		c.write(frame, offset)
		return
	}
	if offset != c.stagedAt+int64(len(c.staged)) || len(c.staged)+len(frame) > cap(c.staged) {
		c.flush()
		c.stagedAt = offset
	}
	c.staged = append(c.staged, frame...)
}

func (c *copier) flush() {
	c.write(c.staged, c.stagedAt)
	c.stagedAt += int64(len(c.staged))
	c.staged = c.staged[:0]
}

func (c *copier) write(data []byte, offset int64) {
	if len(data) > 0 && c.diskErr == nil {
		defer c.track.Begin(timeline.Spill).End()
		c.track.Add(int64(len(data)), 0)
		c.diskErr = c.file.WriteAt(data, offset)
		c.host.Counters.SpillBytes.Add(int64(len(data)))
	}
}
