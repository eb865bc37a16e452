package overlap

import (
	"cmp"
	"context"
	"io"

	"github.com/shufflebench/shufflebench/shuffle/block"
	"github.com/shufflebench/shufflebench/shuffle/part"
	"github.com/shufflebench/shufflebench/shuffle/timeline"
)

// copyRound fetches blocks of size bytes in all, and lays them end to end in memory
// or, if they do not fit, in the spill file. It reports whether all arrived. A failed
// fetch is no error: if its cause lasts, the reducer's own fetch will meet it.
func (p *Prefetcher) copyRound(ctx context.Context, refs []part.Ref, size int64) bool {
	if len(refs) == 0 || ctx.Err() != nil {
		return ctx.Err() == nil
	}
	track := timeline.Of(ctx)
	defer track.Begin(timeline.Fetch).End()
	space := p.place(size)
	if p.diskErr != nil {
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
	complete := p.receive(ctx, refs, extents)
	if p.diskErr = cmp.Or(p.diskErr, p.file.Flush(ctx)); p.diskErr != nil {
		return false
	}

	var kept int64
	for i, ref := range refs {
		if extents[i].Size == ref.Size {
			p.host.Store.AddCopy(ref.ID, extents[i:i+1:i+1])
			track.Add(ref.Size, 0)
			kept++
		}
	}
	if kept == 0 {
		p.copies.Free(space.Memory)
	} else {
		p.file.EndSpill()
	}
	p.copies.Charge(kept * copyCost)
	return complete
}

func (p *Prefetcher) place(size int64) block.Extent {
	metadata := p.room * copyCost // of the blocks still to come
	if p.copies.Held()+size+metadata <= p.copies.Share() {
		if buf := p.copies.TryAlloc(int(size)); buf != nil {
			return block.InMemory(buf)
		}
	}
	if p.file.Handle() == nil {
		p.diskErr = p.file.Create()
		p.file.Buffer = p.buffers.Force(p.host.FrameSize())[:0]
	}
	p.fileSize += size
	return block.Extent{File: p.file.Handle(), Offset: p.fileSize - size, Size: size}
}

func (p *Prefetcher) receive(ctx context.Context, refs []part.Ref, extents []block.Extent) (complete bool) {
	stream := p.fetcher.Fetch(ctx, p.buffers, refs)
	defer stream.Close()
	for p.diskErr == nil && ctx.Err() == nil {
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
		case len(frame) > cap(p.file.Buffer)/4:
			p.diskErr = p.file.WriteAt(ctx, frame, e.Offset+e.Size)
		default:
			p.diskErr = p.file.WriteBuffered(ctx, frame, e.Offset+e.Size)
		}
		e.Size += int64(len(frame))
	}
	return false
}
