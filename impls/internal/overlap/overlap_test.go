package overlap

import (
	"context"
	"errors"
	"io"
	"syscall"
	"testing"
	"testing/synctest"

	"go.uber.org/goleak"

	"github.com/shufflebench/shufflebench/impls/internal/jobtest"
	"github.com/shufflebench/shufflebench/internal/intercept"
	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/block"
	"github.com/shufflebench/shufflebench/shuffle/memory"
	"github.com/shufflebench/shufflebench/shuffle/part"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const framesPerBlock = 2

// A rig is executor 0, which reduces the even blocks, and a fetcher that makes
// up the blocks of executor 1.
type rig struct {
	part.Host
	*Prefetcher
	t                *testing.T
	blocks, perFrame int
	// After this many frames, unless that is 0, a stream fails with failure, or stalls if that is nil.
	framesToServe int
	failure       error
}

func inBubble(t *testing.T, machine jobtest.Machine, r rig, test func(*testing.T, *rig)) {
	synctest.Test(t, func(t *testing.T) {
		r.t = t
		r.Host, _ = machine.Host(t, &shuffle.Job{Layouts: []shuffle.Layout{jobtest.Pairs}, Settings: shuffle.Settings{Maps: 100, Executors: 2, Overlap: true}})
		r.Prefetcher = Start(t.Context(), r.Host, fetcher{&r})
		test(t, &r)
		if _ = r.Close(); r.Memory.Used() != 0 {
			t.Errorf("closing leaves %d bytes granted", r.Memory.Used())
		}
	})
}

func (r *rig) records(id block.ID) []jobtest.Record {
	return jobtest.Numbered(int(id.Map)<<40+int(id.Number)<<20, framesPerBlock*r.perFrame)
}

func (r *rig) blockSize() int64 { return framesPerBlock * int64(block.HeaderSize+16*r.perFrame) }

// finish publishes some maps, and waits until the prefetcher has nothing to do.
func (r *rig) finish(executor, firstMap, maps int) {
	var blocks shuffle.IndexBuilder
	for number := range r.blocks {
		blocks.Add(number, r.blockSize())
	}
	for m := range maps {
		r.Tracker.Publish(shuffle.MapStatus{Map: firstMap + m, Executor: executor, Blocks: blocks.Index()})
	}
	synctest.Wait()
}

// copies counts the blocks in the store, and checks their records.
func (r *rig) copies() (inMemory, onDisk int) {
	mem := r.Memory.Task(r.t.Context())
	defer mem.Close()
	for number := range r.blocks {
		for _, ref := range part.Refs(r.Tracker.Statuses(), number) {
			if !r.Store.HasCopy(ref.ID) {
				continue
			}
			var got []jobtest.Record
			var lent bool
			err := part.Gatherer{Host: r.Host}.Gather(r.t.Context(), mem, []part.Ref{ref}, func(from part.Origin, b shuffle.Batch) error {
				got, lent = jobtest.Append(got, b), from.Lent
				return nil
			})
			if err != nil || number%2 != 0 || ref.Executor == r.ID || !jobtest.Same(got, r.records(ref.ID)) {
				r.t.Fatalf("the copy of %v is wrong or unwanted: %v", ref.ID, err)
			}
			if lent {
				inMemory++
			} else {
				onDisk++
			}
		}
	}
	return inMemory, onDisk
}

func (r *rig) wantInMemory(want int) {
	r.t.Helper()
	if inMemory, onDisk := r.copies(); inMemory != want || onDisk != 0 {
		r.t.Fatalf("%d copies in memory and %d on disk, want %d and none", inMemory, onDisk, want)
	}
}

type fetcher struct{ *rig }

func (f fetcher) Fetch(ctx context.Context, _ *memory.Grant, refs []part.Ref) part.Stream {
	return &stream{rig: f.rig, ctx: ctx, refs: refs}
}

func (fetcher) Close() error { return nil }

// A stream sends every block's first frame before any second one.
type stream struct {
	rig  *rig
	ctx  context.Context
	refs []part.Ref
	sent int
}

func (s *stream) Next() (int, block.Frame, error) {
	r := s.rig
	switch {
	case s.sent == framesPerBlock*len(s.refs):
		return 0, nil, io.EOF
	case s.sent > 0 && s.sent == r.framesToServe && r.failure != nil:
		return 0, nil, r.failure
	case s.sent > 0 && s.sent == r.framesToServe:
		<-s.ctx.Done()
		return 0, nil, s.ctx.Err()
	}
	i, nth := s.sent%len(s.refs), s.sent/len(s.refs)
	s.sent++
	data := jobtest.Split(jobtest.Pairs, r.records(s.refs[i].ID)[nth*r.perFrame:][:r.perFrame])[0].Data
	return i, block.NewEncoder("").Seal(append(make([]byte, block.HeaderSize), data...), r.perFrame), nil
}

func (*stream) Close() {}

var small = jobtest.Machine{Memory: 256 << 10}

func TestCopiesRemoteBlocksFromTheSlowStartToTheLastMap(t *testing.T) {
	inBubble(t, small, rig{blocks: 4, perFrame: 3}, func(_ *testing.T, r *rig) {
		r.finish(1, 0, 4)
		r.wantInMemory(0)
		r.finish(0, 4, 1)
		r.wantInMemory(8)
		r.finish(1, 5, 1)
		r.wantInMemory(10)
		r.finish(0, 6, 93)
		r.finish(1, 99, 1)
		r.wantInMemory(10)
	})
}

func TestCopiesGoToDiskPastTheirShare(t *testing.T) {
	for _, perFrame := range []int{30, 300} {
		inBubble(t, small, rig{blocks: 10, perFrame: perFrame}, func(t *testing.T, r *rig) {
			r.finish(1, 0, 20)
			if err := r.Stop(); err != nil || r.Memory.Used() > small.Memory/copiesDivisor {
				t.Errorf("the copies hold %d bytes: %v", r.Memory.Used(), err)
			}
			inMemory, onDisk := r.copies()
			spills, spilled := r.Counters.Spills.Load(), r.Counters.SpillBytes.Load()
			if inMemory == 0 || onDisk == 0 || inMemory+onDisk != 100 || spills == 0 || spilled != int64(onDisk)*r.blockSize() {
				t.Errorf("%d in memory and %d on disk, counted as %d spills of %d bytes", inMemory, onDisk, spills, spilled)
			}
		})
	}
}

func TestOnlyWholeBlocksAreKept(t *testing.T) {
	for _, failure := range []error{nil, syscall.ECONNRESET} {
		inBubble(t, small, rig{blocks: 10, perFrame: 3, framesToServe: 7, failure: failure}, func(t *testing.T, r *rig) {
			r.finish(0, 0, 5)
			r.finish(1, 5, 1)
			if err := errors.Join(r.Stop(), r.Stop()); err != nil {
				t.Error(err)
			}
			r.wantInMemory(2)
		})
	}
}

func TestMetadataIsBounded(t *testing.T) {
	inBubble(t, small, rig{blocks: 200, perFrame: 1}, func(t *testing.T, r *rig) {
		r.finish(1, 0, 50)
		want := int(small.Memory / metadataDivisor / copyCost)
		if used := r.Memory.Used(); used != int64(want)*(copyCost+r.blockSize()) {
			t.Errorf("%d copies are charged %d bytes", want, used)
		}
		r.wantInMemory(want)
	})
}

func TestAFullDiskIsReported(t *testing.T) {
	for _, failing := range []intercept.FileOp{intercept.OpOpen, intercept.OpWrite} {
		machine := small
		machine.Hook = func(op intercept.FileOp, _ string) error {
			return map[intercept.FileOp]error{failing: syscall.ENOSPC}[op]
		}
		inBubble(t, machine, rig{blocks: 2, perFrame: 4000}, func(t *testing.T, r *rig) {
			r.finish(1, 0, 5)
			if err := r.Stop(); !errors.Is(err, syscall.ENOSPC) {
				t.Errorf("a failed %s gives %v", failing, err)
			}
			r.wantInMemory(0)
		})
	}
}

func TestWithoutOverlapNothingStarts(t *testing.T) {
	p := Start(t.Context(), part.Host{Job: &shuffle.Job{}}, fetcher{})
	if p != nil || p.Stop() != nil || p.Close() != nil {
		t.Error("a job without overlap has a prefetcher, or cannot stop it")
	}
}
