package harness

import (
	"os"
	"sync"

	"github.com/KimMachineGun/automemlimit/memlimit"

	"github.com/shufflebench/shufflebench/shuffle/memory"
)

// mostToWarm is a quarter of the memory that this process may use, or 0 if that is unknown.
var mostToWarm = sync.OnceValue(func() int64 {
	const most = 4 << 30
	size, _ := memlimit.FromSystem()
	if limit, err := memlimit.FromCgroup(); err == nil {
		size = min(size, limit)
	}
	return int64(min(size/4, most))
})

// WarmPages touches and frees about as much memory as a job on so many bytes
// will need, for itself and in the page cache. Call it just before any sample.
//
// Some virtual machines give free pages back to their host within seconds, and
// then take fifty times as long over a first touch. A sample's time would depend
// on how much the one before it happened to free, and when.
func WarmPages(inputBytes int64) {
	const overhead = 64 << 20
	size := min(2*inputBytes+overhead, mostToWarm())
	pool := memory.NewPool(size, memory.Static, 1)
	pages := pool.Reserve(size).TryAlloc(int(size))
	for at, step := 0, os.Getpagesize(); at < len(pages); at += step {
		pages[at] = 1
	}
	_ = pool.Close() // unmapping a whole mapping cannot fail
}
