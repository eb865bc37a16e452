package shuffle

import "sync/atomic"

// Counters count what one executor did. Implementations add to them.
type Counters struct {
	// Files counts map output files made, indexes included and spills not.
	Files atomic.Int64
	// Segments and ShuffleBytes count the blocks in map statuses, and their
	// stored bytes. The engine keeps them.
	Segments, ShuffleBytes atomic.Int64
	// Buffers follows the bytes of write buffers that map tasks hold.
	Buffers Gauge
	// RemoteBytes counts the bytes of blocks that arrived over the network.
	RemoteBytes atomic.Int64
	// Connections counts those dialled. The Network keeps it.
	Connections atomic.Int64
	// Requests counts the messages sent that ask for blocks, or push them.
	Requests atomic.Int64
	// Spills and SpillBytes count what the budget pushed to disk.
	Spills, SpillBytes atomic.Int64
	// FetchWait is the nanoseconds that reducers waited for remote blocks.
	FetchWait atomic.Int64
}

// A Gauge follows a level and remembers its peak.
type Gauge struct {
	level, peak atomic.Int64
}

// Add moves the level up or down.
func (g *Gauge) Add(delta int64) {
	level := g.level.Add(delta)
	for peak := g.peak.Load(); level > peak && !g.peak.CompareAndSwap(peak, level); {
		peak = g.peak.Load()
	}
}

// Peak is the highest level so far.
func (g *Gauge) Peak() int64 { return g.peak.Load() }
