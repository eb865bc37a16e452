package fetcher_test

import (
	"bytes"
	"context"
	"errors"
	"math"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/shufflebench/shufflebench/impls/internal/wire"
	"github.com/shufflebench/shufflebench/internal/intercept"
	"github.com/shufflebench/shufflebench/shuffle/block"
	"github.com/shufflebench/shufflebench/shuffle/part"
)

// resetMidBlock cuts every connection in its 11th frame, so that only a fetch
// that resumes can finish.
func resetMidBlock(r *rig) {
	ref := r.inFile(1, r.frames(100, 5000))
	r.proxy.inject(reset, 52_500, math.MaxInt)
	if r.design.retries {
		r.must(r.fetch(r.inMemory(1, r.frames(3, 5000)), ref, r.inMemory(1, r.frames(30, 5000))))
		return
	}
	r.wantFailure(r.fetch(ref), ref, nil)
	r.proxy.inject(reset, 0, 0)
	r.must(r.fetch(ref))
}

func resetForEver(r *rig) {
	ref := r.inMemory(1, r.frames(2, 5000))
	r.proxy.inject(reset, 100, math.MaxInt)
	r.wantFailure(r.fetch(ref), ref, nil)
	want := int64(1)
	if r.design.retries {
		want += wire.Retries
	}
	if got := r.counters().Requests.Load(); got != want {
		r.Errorf("%d requests, want %d", got, want)
	}
}

func quietPeer(r *rig) {
	ref := r.inMemory(1, r.frames(1, 5000))
	r.proxy.inject(stall, 2500, math.MaxInt)
	r.wantFailure(r.fetch(ref), ref, os.ErrDeadlineExceeded)
}

func flippedByte(r *rig) {
	ref := r.inMemory(1, r.frames(4, 5000))
	r.proxy.inject(flip, 12_000, 1)
	r.wantFailure(r.fetch(ref), ref, block.ErrCorrupt)
}

func peerGone(r *rig) {
	ref := r.inMemory(1, r.frames(1, 100))
	r.must(r.fetch(ref))
	r.must(r.fetchers[1].Close())
	r.wantFailure(r.fetch(ref), ref, nil)
}

// amid checks that a bad block is blamed among good ones, and spoils no later fetch.
func (r *rig) amid(bad part.Ref, cause error) error {
	r.Helper()
	before, after := r.inMemory(1, r.frames(3, 700)), r.inMemory(1, r.frames(3, 700))
	r.wantFailure(r.fetch(bad), bad, cause)
	err := r.fetch(before, bad, after)
	r.wantFailure(err, bad, cause)
	r.must(r.fetch(before, after))
	return err
}

func missingBlock(r *rig) {
	_ = r.amid(part.Ref{ID: block.ID{Map: -1, Number: 3}, Executor: 1, Size: 100}, block.ErrMissing)
	for _, size := range []int{100, 100_000} {
		data := r.frames(1, size)
		extent := r.onDisk(1, data)
		r.must(extent.File.Remove())
		_ = r.amid(r.put(1, data, extent), block.ErrMissing)
	}
}

func corruptBlocks(r *rig) {
	var bad []part.Ref
	for _, size := range []int{50, 50_000} { // gathered, and sent by sendfile
		data := r.frames(3, size)
		for _, keep := range []int{0, size, size + size/2} {
			cut := r.onDisk(1, data)
			r.must(os.Truncate(cut.File.Name(), cut.Offset+int64(keep)))
			bad = append(bad, r.put(1, data, cut))
		}
		for _, at := range []int{size, size + 4, size + 7, 3*size - 1} {
			flipped := bytes.Clone(data)
			flipped[at] ^= 0x10
			bad = append(bad, r.put(1, data, r.onDisk(1, flipped)))
		}
		short, long := r.inMemory(1, data), r.inMemory(1, data)
		short.Size, long.Size = short.Size-int64(size), long.Size+1
		bad = append(bad, short, long, r.put(1, data, block.InMemory(data[:size+5])))
	}
	for _, ref := range bad {
		_ = r.amid(ref, block.ErrCorrupt)
	}
}

func failReads(op intercept.FileOp, _ string) error {
	if op == intercept.OpRead {
		return syscall.EIO
	}
	return nil
}

func unreadableFile(r *rig) {
	if err := r.amid(r.inFile(1, r.frames(1, 100_000)), nil); !strings.Contains(err.Error(), syscall.EIO.Error()) {
		r.Errorf("%v does not name the cause", err)
	}
}

// interrupt returns the error of a fetch that is waiting in mid-frame when stop is called.
func (r *rig) interrupt(ctx context.Context, stop func()) error {
	r.proxy.inject(stall, 7500, math.MaxInt)
	g := r.open(ctx, r.inMemory(1, r.frames(4, 5000)))
	r.must(g.next())
	time.AfterFunc(5*time.Millisecond, stop)
	start := time.Now()
	err := g.finish()
	if waited := time.Since(start); waited > wire.DefaultTimeout/2 {
		r.Errorf("the fetch went on for %v", waited)
	}
	return err
}

func cancelWhileWaiting(r *rig) {
	cause := errors.New("another task failed")
	ctx, cancel := context.WithCancelCause(r.Context())
	if err := r.interrupt(ctx, func() { cancel(cause) }); !errors.Is(err, context.Canceled) || !errors.Is(err, cause) {
		r.Errorf("got %v, want a cancellation with its cause", err)
	}
}

func closeWhileWaiting(r *rig) {
	if err := r.interrupt(r.Context(), func() { _ = r.fetchers[0].Close() }); err == nil {
		r.Error("a fetch outlived its fetcher")
	}
}

// cancelAndAbandon leaves fetches at many points. A goroutine that touched one's
// buffers afterwards would spoil the pattern in the memory's next use.
func cancelAndAbandon(r *rig) {
	refs := []part.Ref{r.repeated(smallShare), r.inMemory(2, r.frames(40, 1000))}
	pattern := bytes.Repeat([]byte{0xa5}, smallShare/8)
	for i := range 60 {
		ctx, cancel := context.WithCancel(r.Context())
		g := r.open(ctx, refs...)
		for range i % 20 {
			r.must(g.next())
		}
		if i%2 == 0 {
			cancel()
			if err := g.next(); !errors.Is(err, context.Canceled) {
				r.Errorf("got %v after a cancel", err)
			}
		}
		g.stream.Close()
		reused := g.mem.Force(len(pattern))
		copy(reused, pattern)
		r.must(r.fetch(refs[1]))
		if !bytes.Equal(reused, pattern) {
			r.Error("a closed fetch wrote to its buffer")
		}
		g.mem.Free(reused)
		g.close()
		cancel()
	}
	r.must(r.fetch(refs...))
}
