package fetcher_test

import (
	"bytes"
	"errors"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/shufflebench/shufflebench/internal/intercept"
	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/block"
	"github.com/shufflebench/shufflebench/shuffle/part"
	"github.com/shufflebench/shufflebench/shuffle/vfs"
)

func failNothing(intercept.FileOp, string) error { return nil }

func rightBytes(r *rig) {
	refs := r.mixed()
	r.must(r.fetch(refs...))
	r.must(r.fetch(refs...)) // on the connections kept
}

func opaqueConnections(r *rig) {
	if r.design.Name != "nio" {
		rightBytes(r)
	} else if err := r.fetch(r.mixed()...); err == nil || !strings.Contains(err.Error(), "nio needs a socket") {
		r.Errorf("got %v, want a refusal that says why", err)
	}
}

// A sendOnlyFS has files that only the kernel can read.
type sendOnlyFS struct{ vfs.OS }

type sendOnlyFile struct{ *os.File }

func (sendOnlyFS) OpenFile(name string, flag int, perm os.FileMode) (vfs.File, error) {
	file, err := os.OpenFile(name, flag, perm)
	return sendOnlyFile{file}, err
}

func (sendOnlyFile) ReadAt([]byte, int64) (int, error) { return 0, errors.ErrUnsupported }

func zeroCopy(r *rig) {
	ref := r.inFile(1, r.frames(32, 64<<10))
	if err := r.fetch(ref); r.design.Name == "nio" {
		r.wantFailure(err, ref, nil)
	} else {
		r.must(err)
	}
}

func noBlocks(r *rig) {
	r.must(r.fetch())
	r.must(r.fetch(part.Ref{Executor: 1}))
	if n := r.counters().Connections.Load(); n != 0 {
		r.Errorf("%d connections were made for nothing", n)
	}
}

func tinyBlocks(r *rig) {
	const size = 30
	count, requests := 10_000, int64(2)
	if r.design.Name == "oio" {
		count, requests = 1000, 1000
	}
	data := r.frames(count, size)
	file := r.onDisk(1, data)
	var refs []part.Ref
	for i := range count {
		frame := data[i*size:][:size]
		if i%2 == 0 {
			refs = append(refs, r.put(1, frame, block.Extent{File: file.File, Offset: file.Offset + int64(i*size), Size: size}))
		} else {
			refs = append(refs, r.inMemory(2, frame))
		}
	}
	r.must(r.fetch(refs...))
	if got := r.counters().Requests.Load(); got != requests {
		r.Errorf("%d requests, want %d", got, requests)
	}
	if peak := r.hosts[0].Memory.Peak(); peak > int64(len(data))+100 {
		r.Errorf("%d bytes of buffers for a fetch of %d", peak, len(data))
	}
}

// manyExtents passes the most buffers that one writev takes.
func manyExtents(r *rig) {
	small, lent := r.frames(1, 40), r.frames(1, 600)
	pair := []block.Extent{block.InMemory(small), block.InMemory(lent)}
	r.must(r.fetch(r.put(1, slices.Concat(small, lent), slices.Repeat(pair, 3000)...)))
}

// repeated stores a block of at least size bytes, in memory and on disk by turns.
func (r *rig) repeated(size int64) part.Ref {
	data := r.frames(33, 4001)
	pair := []block.Extent{block.InMemory(data), r.onDisk(1, data)}
	return r.put(1, data, slices.Repeat(pair, int(size/int64(2*len(data)))+1)...)
}

func blockPastBudget(r *rig) {
	size := int64(50 * smallShare)
	if *large {
		size = 4 << 30
	}
	r.must(r.fetch(r.repeated(size), r.repeated(smallShare)))
	if peak := r.hosts[0].Memory.Peak(); peak > smallShare/4+5000 {
		r.Errorf("peak of %d bytes, want a quarter of %d and a frame", peak, smallShare)
	}
}

func outsizedFrame(r *rig) {
	size := 5 << 20
	if *large {
		size = block.HeaderSize + shuffle.MaxRecordSize
	}
	g := r.open(r.Context(), r.inFile(1, slices.Concat(r.frames(1, 100), r.frames(1, size), r.frames(2, 100))))
	for range 3 {
		r.must(g.next())
	}
	if held := g.mem.Held(); held > smallShare/2 {
		r.Errorf("%d bytes are still held after the large frame", held)
	}
	r.must(g.finish())
}

func countersMatchWire(r *rig) {
	refs := r.mixed()
	r.must(r.fetch(refs...))
	var size int64
	for _, ref := range refs {
		size += ref.Size
	}
	c, p := r.counters(), r.proxy
	if c.RemoteBytes.Load() != size || p.dataBytes.Load() != size {
		r.Errorf("counted %d bytes, the wire had %d, and the blocks have %d", c.RemoteBytes.Load(), p.dataBytes.Load(), size)
	}
	r.must(r.fetchers[0].Close())
	p.group.Close()
	if c.Requests.Load() != p.requests.Load() || c.Connections.Load() != p.connections.Load() {
		r.Errorf("counted %d requests on %d connections, and the wire had %d on %d",
			c.Requests.Load(), c.Connections.Load(), p.requests.Load(), p.connections.Load())
	}
	if r.design.Name == "nio" && p.widest.Load() != 64<<10 {
		r.Errorf("the largest chunk had %d bytes, want 64 KB", p.widest.Load())
	}
}

func boundedConnections(r *rig) {
	var refs []part.Ref
	for range 12 {
		refs = append(refs, r.inMemory(1, r.frames(1, 100)))
	}
	var tasks sync.WaitGroup
	for range slots {
		tasks.Go(func() {
			for range 100 {
				if err := r.fetch(refs...); err != nil {
					r.Error(err)
				}
			}
		})
	}
	tasks.Wait()
	if got := r.proxy.connections.Load(); got > r.design.perPeer {
		r.Errorf("%d connections, want at most %d", got, r.design.perPeer)
	}
}

// stalledReducer stalls more fetches than any design has connections, on blocks
// that no socket can hold, for longer than the timeout.
func stalledReducer(r *rig) {
	resume := time.After(11 * shortTimeout)
	ref := r.repeated(12 << 20)
	var stalled []*reading
	for range slots + 2 {
		g := r.open(r.Context(), ref)
		r.must(g.next())
		stalled = append(stalled, g)
	}
	r.must(r.fetch(r.inMemory(1, bytes.Repeat(r.frames(1, 1000), 500))))
	<-resume
	r.must(stalled[0].finish())
	if got := r.counters().Requests.Load(); got != slots+3 {
		r.Errorf("%d requests, want one for each fetch and no retry", got)
	}
	for _, g := range stalled[1:] {
		g.close()
	}
}
