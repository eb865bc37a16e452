package measure

import (
	"os"

	"github.com/shufflebench/shufflebench/internal/sysmem"
	"github.com/shufflebench/shufflebench/shuffle/memory"
)

// WarmPages touches and frees about as much memory as a job on so many bytes
// will need, for itself and in the page cache. Call it just before any sample.
//
// Some virtual machines give free pages back to their host within seconds, and
// then take fifty times as long over a first touch. A sample's time would depend
// on how much the one before it happened to free, and when.
func WarmPages(inputBytes int64) {
	// A pool panics if the system refuses it memory, as under `ulimit -v`. The sample may need less.
	defer func() { _ = recover() }()
	const overhead, most = 64 << 20, 4 << 30
	size := min(2*inputBytes+overhead, sysmem.Limit()/4, most)
	pool := memory.NewPool(size, memory.Static, 1)
	pages := pool.Reserve(size).TryAlloc(int(size))
	for at, step := 0, os.Getpagesize(); at < len(pages); at += step {
		pages[at] = 1
	}
	_ = pool.Close() // unmapping a whole mapping cannot fail
}
