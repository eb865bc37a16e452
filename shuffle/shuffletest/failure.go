package shuffletest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"

	"github.com/shufflebench/shufflebench/internal/intercept"
	"github.com/shufflebench/shufflebench/shuffle"
)

func (s suite) cancellation() error {
	return s.interrupt(context.Canceled, func(cancel func()) error {
		cancel()
		return nil
	})
}

func (s suite) failedTask() error {
	errInjected := errors.New("injected failure")
	return s.interrupt(errInjected, func(func()) error { return errInjected })
}

// interrupt calls inject midway through a map task, and in a second job midway through
// a reduce task. Each job must end with the wanted error, and clean up.
func (s suite) interrupt(want error, inject func(cancel func()) error) error {
	for _, phase := range []string{"map", "reduce"} {
		ctx, cancel := context.WithCancel(s.ctx)
		c := s.roomy(shuffle.Group, random(shuffle.Layout{Key: 8, Value: 200}, 5, 1000, 300))
		out := discardingOutput(func(shuffle.Batch) error { return inject(cancel) })
		if phase == "map" {
			c.Inputs[0].Splits[3] = intercept.AfterRead(c.Inputs[0].Splits[3], out)
			c.Config.Overlap, out = true, discard
		}
		t, err := try(ctx, s.impl, c, out)
		cancel()
		if err == nil && !errors.Is(t.err, want) {
			err = fmt.Errorf("the job must end with %q, not with: %w", want.Error(), cmp.Or(t.err, errors.New("success")))
		}
		if err != nil {
			return fmt.Errorf("in a %s task: %w", phase, err)
		}
	}
	return nil
}

// nothingKept looks for heap and descriptors that a job leaves behind. Only growth
// after every one of several jobs counts: a leak causes that, and a cache that
// fills or another goroutine's work does not.
func (s suite) nothingKept() error {
	const tries, heapNoise = 5, 128 << 10
	c := s.roomy(shuffle.Group, random(shuffle.Layout{Key: 8, Value: 500}, 4, 1000, 300))
	var keptHeap, keptFiles int
	heap, files := liveHeap(), openFiles()
	for round := 1; round <= tries; round++ {
		t, err := try(s.ctx, s.impl, c, discard)
		if err = cmp.Or(err, t.err); err != nil {
			return err
		}
		// A collection closes files that were merely dropped, so count them first.
		filesAfter, heapAfter := openFiles(), liveHeap()
		if heapAfter > heap+heapNoise {
			keptHeap++
		}
		if filesAfter > files {
			keptFiles++
		}
		if keptHeap < round && keptFiles < round {
			return nil
		}
		heap, files = heapAfter, openFiles()
	}
	if keptFiles == tries {
		return errors.New("every job leaves a descriptor open")
	}
	return fmt.Errorf("every job leaves more than %d KiB of memory on the heap", heapNoise>>10)
}

func liveHeap() uint64 {
	// The second collection empties each sync.Pool.
	runtime.GC()
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return stats.HeapAlloc
}

// openFiles is 0 on a system that does not list them.
func openFiles() int {
	files, _ := os.ReadDir("/dev/fd")
	return len(files)
}
