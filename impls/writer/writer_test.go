package writer_test

import (
	"errors"
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/shufflebench/shufflebench/impls/internal/jobtest"
	"github.com/shufflebench/shufflebench/impls/writer"
	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/memory"
	"github.com/shufflebench/shufflebench/shuffle/part"
)

var (
	roomy   = jobtest.Machine{Memory: 32 << 20}
	cramped = jobtest.Machine{Memory: 128 << 10}
)

func TestEmptyBucketsHaveFilesToo(t *testing.T) {
	const maps, reducers = 3, 5
	want := map[string]int{"buffered": maps * reducers, "hash": maps * reducers, "consolidated": reducers, "sort": 2 * maps, "mergesort": 2 * maps}
	each(t, designs, func(t *testing.T, design part.WriterDesign) {
		r := newRig(t, design, roomy, newJob(reducers))
		for n := range maps {
			records := jobtest.Numbered(0, n)
			r.mustHold(r.mustWrite(records), records)
		}
		if onDisk, counted := len(r.files("")), int(r.Counters.Files.Load()); onDisk != want[design.Name] || counted != onDisk {
			t.Errorf("%d files on disk and %d counted, want %d", onDisk, counted, want[design.Name])
		}
	})
}

func TestRecordsLargerThanAnyBuffer(t *testing.T) {
	var records []jobtest.Record
	for i, size := range []int{0, 1000, 1003, 1004, 1005, 1024, 70_000, 3, 300_000, 300_000, 1, 90_000} {
		records = append(records, jobtest.Record{Key: fmt.Sprint("k", i%5), Value: strings.Repeat(string(rune('a'+i)), size)})
	}
	each(t, designs, func(t *testing.T, design part.WriterDesign) {
		for _, codec := range []shuffle.Codec{shuffle.NoCompression, shuffle.LZ4} {
			job, machine := newJob(3), cramped
			job.Layouts[0], job.Codec = shuffle.Layout{Key: shuffle.Variable, Value: shuffle.Variable}, codec
			if design.Name == "buffered" {
				machine = roomy
			}
			r := newRig(t, design, machine, job)
			r.mustHold(r.mustWrite(records), records)
		}
	})
}

func TestOnlyBufferedFailsOnOutputPastTheBudget(t *testing.T) {
	records := jobtest.Numbered(0, 20_000)
	each(t, designs, func(t *testing.T, design part.WriterDesign) {
		r := newRig(t, design, cramped, newJob(8))
		status, err := r.write(t.Context(), r.split(records))
		if design.Name == "buffered" {
			if !errors.Is(err, memory.ErrOutOfMemory) || len(r.files("")) > 0 {
				t.Fatalf("got %v and files %v, want out of memory and none", err, r.files(""))
			}
			return
		}
		r.mustHold(status, records)
		if peak := r.Memory.Peak(); peak > cramped.Memory {
			t.Errorf("the peak of %d bytes passes the budget", peak)
		}
		spills, spilled := r.Counters.Spills.Load(), r.Counters.SpillBytes.Load()
		if design.Spills != (spills > 1) || design.Spills != (spilled > 16*20_000) || len(r.files("spill")) > 0 {
			t.Errorf("%d spills of %d bytes, leaving %v", spills, spilled, r.files("spill"))
		}
	})
}

func TestBuffersByReducers(t *testing.T) {
	each(t, designs[1:], func(t *testing.T, design part.WriterDesign) {
		for _, reducers := range []int{4, 64} {
			job := newJob(reducers)
			job.BufferSize = 100 << 10
			r := newRig(t, design, roomy, job)
			r.mustWrite(jobtest.Numbered(0, 500))
			r.mustWrite(jobtest.Numbered(0, 500))
			want := reducers * job.BufferSize
			if design.Spills {
				want = r.FrameSize()
			}
			if got := r.Counters.Buffers.Peak.Load(); got != int64(want) {
				t.Errorf("%d reducers take %d bytes of buffers, want %d", reducers, got, want)
			}
		}
	})
}

func TestTooManyBuffersFailBeforeAnyFile(t *testing.T) {
	each(t, designs[1:3], func(t *testing.T, design part.WriterDesign) {
		r := newRig(t, design, cramped, newJob(129))
		_, err := r.write(t.Context(), r.split(jobtest.Numbered(0, 10)))
		if !errors.Is(err, memory.ErrOutOfMemory) || !strings.Contains(err.Error(), "129 write buffers") || len(r.files("")) > 0 {
			t.Fatalf("got %v and %d files", err, len(r.files("")))
		}
	})
}

func TestBuffersThatFitAtFirstKeepFitting(t *testing.T) {
	r := newRig(t, writer.Hash, cramped, newJob(120))
	for range 4 {
		r.mustWrite(jobtest.Numbered(0, 600))
	}
	if spare := cramped.Memory - 120<<10; r.Memory.Used() <= spare {
		t.Errorf("480 files are charged %d bytes, which the buffers leave room for", r.Memory.Used())
	}
}

func TestSortKeepsNothingPerEmptyBlock(t *testing.T) {
	each(t, sorters, func(t *testing.T, design part.WriterDesign) {
		r := newRig(t, design, roomy, newJob(1<<20))
		records := jobtest.Numbered(0, 100)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		status := r.mustWrite(records)
		runtime.ReadMemStats(&after)
		r.mustHold(status, records)
		if allocated, kept := after.TotalAlloc-before.TotalAlloc, r.Memory.Used(); allocated > 1<<19 || kept > 2<<10 {
			t.Errorf("100 records among a million reducers allocate %d bytes and keep %d", allocated, kept)
		}
	})
}

func TestSpillIndexesStayWithinTheBudget(t *testing.T) {
	records := jobtest.Numbered(0, 60_000)
	each(t, sorters, func(t *testing.T, design part.WriterDesign) {
		r := newRig(t, design, cramped, newJob(1000))
		status := r.mustWrite(records)
		if peak, spills := r.Memory.Peak(), r.Counters.Spills.Load(); peak > cramped.Memory || spills > 60 {
			t.Errorf("a peak of %d bytes and %d spills", peak, spills)
		}
		r.mustHold(status, records)
	})
}

func TestMergeSortSpillsAtFourFifths(t *testing.T) {
	const budget, footprint = 1 << 20, 48 // a record, and the room to sort it
	for percent, want := range map[int]int64{78: 0, 83: 1} {
		r := newRig(t, writer.MergeSort, jobtest.Machine{Memory: budget}, newJob(4))
		if status := r.mustWrite(jobtest.Numbered(0, budget*percent/100/footprint)); !status.Sorted {
			t.Error("the blocks are not marked as sorted")
		}
		if got := r.Counters.Spills.Load(); got != want {
			t.Errorf("%d%% of the buffer makes %d spills, want %d", percent, got, want)
		}
	}
}

func TestMergeSortCombinesOnSpill(t *testing.T) {
	const keys, repeats = 50, 1000
	var records, want []jobtest.Record
	for i := range keys * repeats {
		key := fmt.Sprint("key", i%keys)
		records = append(records, jobtest.Record{Key: key, Value: jobtest.Word(1)})
		if i < keys {
			want = append(want, jobtest.Record{Key: key, Value: jobtest.Word(repeats)})
		}
	}
	job := newJob(7)
	job.Layouts[0].Key = shuffle.Variable
	job.Op, job.Combiner, job.Combine = shuffle.Combine, shuffle.Combiner{Sum: true}, true
	r := newRig(t, writer.MergeSort, cramped, job)
	r.mustHold(r.mustWrite(records), want)
	if spills, spilled := r.Counters.Spills.Load(), r.Counters.SpillBytes.Load(); spills <= 10 || spilled > keys*repeats {
		t.Errorf("%d spills of %d bytes: want more than one merge's worth, and under a byte per record", spills, spilled)
	}
}
