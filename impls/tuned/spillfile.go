package tuned

import (
	"context"

	"github.com/shufflebench/shufflebench/internal/spill"
	"github.com/shufflebench/shufflebench/shuffle"
)

// A spillFile decides where in a spill file the frames of a [bucketWriter] go.
// Appending them as they come is fastest, but each then needs an entry in an
// [output]. Once those entries take a 64th of a slot's share, each lane writes to
// regions of the file that are its own. Regions grow geometrically, and each
// needs only one entry.
type spillFile struct {
	spill.File
	end         int64 // of what is written, buffered or reserved for regions
	appendsLeft int64
	regions     []region // by lane
}

type region struct {
	next, end, size int64
	entry           int // indexes the entries of the output that last used it
}

func newSpillFile(env *shuffle.Env, lanes int) spillFile {
	forEntries := env.Memory.Limit() / int64(env.Slots) / 64
	return spillFile{File: spill.File{Env: env}, appendsLeft: forEntries / entrySize, regions: make([]region, lanes)}
}

// add writes a frame of a lane that has more to come, and lists it in out.
func (f *spillFile) add(ctx context.Context, out *output, lane int, frame []byte) error {
	if f.appendsLeft > 0 {
		f.appendsLeft--
		return f.append(ctx, out, lane, frame)
	}
	const leastFrames, mostBytes = 4, 1 << 30
	r, size := &f.regions[lane], int64(len(frame))
	if r.next+size > r.end {
		r.size = min(max(r.size+r.size/2, leastFrames*size), mostBytes)
		r.next, r.end = f.end, f.end+r.size
		f.end = r.end
	}
	at := r.next
	r.next, r.entry = at+size, out.extendOnDisk(r.entry, lane, at, len(frame))
	return f.WriteAt(ctx, frame, at)
}

// append writes a frame at the end of the file, and lists it in out.
func (f *spillFile) append(ctx context.Context, out *output, lane int, frame []byte) error {
	at := f.end
	f.end += int64(len(frame))
	out.addOnDisk(lane, at, len(frame))
	return f.WriteBuffered(ctx, frame, at)
}
