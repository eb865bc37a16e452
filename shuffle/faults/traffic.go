package faults

import (
	"math"
	"math/rand/v2"
	"sync"
)

// traffic strikes a job's bytes at random, at rates that are given for a block
// of the mean size. Designs that move the same bytes therefore meet about the
// same faults, however they group them into requests.
type traffic struct {
	*injector
	percent float64 // of all kinds

	mu            sync.Mutex
	random        *rand.Rand
	bytes, blocks int64   // that maps have written
	ahead         float64 // blocks until the next fault
}

func newTraffic(in *injector) *traffic {
	t := &traffic{injector: in, percent: in.Percent[Reset] + in.Percent[Stall] + in.Percent[Corrupt], random: rand.New(rand.NewPCG(in.Seed, kinds))}
	t.aim()
	return t
}

func (t *traffic) aim() { t.ahead = t.random.ExpFloat64() * 100 / t.percent }

func (t *traffic) mapped(bytes int64, reducers int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.bytes, t.blocks = t.bytes+bytes, t.blocks+int64(reducers)
}

// blockSize is infinite until a map has finished. Tiny blocks count as large as
// the messages that ask for them.
func (t *traffic) blockSize() float64 {
	const least = 64
	if t.blocks == 0 {
		return math.Inf(1)
	}
	return max(float64(t.bytes)/float64(t.blocks), least)
}

func (t *traffic) strike(size int) (Blow, bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	blocks := float64(size) / t.blockSize()
	if t.ahead >= blocks {
		t.ahead -= blocks
		return Blow{}, false
	}
	blow := Blow{Kind: Reset, At: min(int(t.ahead*t.blockSize()), size-1)}
	for pick := t.random.Float64() * t.percent; blow.Kind < Corrupt && pick >= t.Percent[blow.Kind]; blow.Kind++ {
		pick -= t.Percent[blow.Kind]
	}
	t.tally[blow.Kind].Add(1)
	t.aim()
	return blow, true
}
