package faults

import (
	"math"
	"math/rand/v2"
	"sync"

	"github.com/shufflebench/shufflebench/internal/intercept"
)

// traffic places faults at random among the bytes that cross the network, at rates
// that are given for a block of the mean size. Designs that move the same bytes
// therefore meet about the same faults, however they group them into requests.
type traffic struct {
	*injector
	total float64 // the percent of all kinds

	mu            sync.Mutex
	random        *rand.Rand
	bytes, blocks int64   // that maps have written
	ahead         float64 // blocks until the next fault
}

func newTraffic(in *injector) *traffic {
	t := &traffic{injector: in, total: in.percent[kindReset] + in.percent[kindStall] + in.percent[kindCorrupt], random: rand.New(rand.NewPCG(in.seed, kinds))}
	t.drawGap()
	return t
}

// drawGap draws the distance to the next fault, so that faults are a Poisson process.
func (t *traffic) drawGap() { t.ahead = t.random.ExpFloat64() * 100 / t.total }

func (t *traffic) addBlocks(bytes int64, reducers int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.bytes, t.blocks = t.bytes+bytes, t.blocks+int64(reducers)
}

// blockSize is the mean so far. It is infinite until a map has finished, and never
// less than a request for a block, since requests can suffer faults too.
func (t *traffic) blockSize() float64 {
	const least = 64
	if t.blocks == 0 {
		return math.Inf(1)
	}
	return max(float64(t.bytes)/float64(t.blocks), least)
}

func (t *traffic) nextFault(size int) (intercept.Fault, bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	blocks := float64(size) / t.blockSize()
	if t.ahead >= blocks {
		t.ahead -= blocks
		return intercept.Fault{}, false
	}
	fault := intercept.Fault{At: min(int(t.ahead*t.blockSize()), size-1)}
	for pick := t.random.Float64() * t.total; fault.Kind < intercept.Corrupt && pick >= t.percent[fault.Kind]; fault.Kind++ {
		pick -= t.percent[fault.Kind]
	}
	t.tally.counts[fault.Kind].Add(1)
	t.drawGap()
	return fault, true
}
