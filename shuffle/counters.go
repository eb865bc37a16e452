package shuffle

import (
	"iter"
	"reflect"
	"sync/atomic"
)

// Counters count what one executor did. Implementations add to them.
//
// Each field is also a unit of `bench run`, which its tags define: the unit's name,
// a shorter heading for tables, and whether a job's settings alone decide the count.
type Counters struct {
	// FetchWait is the nanoseconds that reducers waited for remote blocks.
	FetchWait Counter `unit:"fetch-wait-sec/op" heading:"fetch wait"`
	// Files counts map output files made, indexes included and spills not.
	Files Counter `unit:"files" exact:"true"`
	// Segments counts the blocks in map statuses. The engine keeps it.
	Segments Counter `unit:"segments" exact:"true"`
	// Buffers follows the bytes of write buffers that map tasks hold.
	Buffers Gauge `unit:"buffer-bytes" heading:"buffers"`
	// ShuffleBytes is the stored size of the blocks in map statuses. The engine keeps it.
	ShuffleBytes Counter `unit:"shuffle-bytes" heading:"shuffled"`
	// RemoteBytes counts the bytes of blocks that arrived over the network.
	RemoteBytes Counter `unit:"remote-bytes" heading:"remote"`
	// Connections counts those dialled. The Network keeps it.
	Connections Counter `unit:"connections"`
	// Requests counts the messages sent that ask for blocks, or push them.
	Requests Counter `unit:"requests"`
	// Spills and SpillBytes count what the budget pushed to disk.
	Spills     Counter `unit:"spills"`
	SpillBytes Counter `unit:"spill-bytes" heading:"spilled"`
	// PeakBytes is the most that the budget had granted. The engine sets it.
	PeakBytes Counter `unit:"peak-bytes" heading:"peak"`
}

// All yields the tags and the value of each field. A gauge's value is its peak.
func (c *Counters) All() iter.Seq2[reflect.StructTag, *Counter] {
	return func(yield func(reflect.StructTag, *Counter) bool) {
		for field, value := range reflect.ValueOf(c).Elem().Fields() {
			if field.Type == reflect.TypeFor[Gauge]() {
				value = value.FieldByName("Peak")
			}
			if !yield(field.Tag, value.Addr().Interface().(*Counter)) {
				return
			}
		}
	}
}

// Add adds the counts of another executor.
func (c *Counters) Add(other *Counters) {
	var counts []int64
	for _, counter := range other.All() {
		counts = append(counts, counter.Load())
	}
	for _, counter := range c.All() {
		counter.Add(counts[0])
		counts = counts[1:]
	}
}

// A Counter is a number that tasks add to at the same time. Once the job has
// ended, it can be read and copied as any integer.
type Counter int64

// Add adds n.
func (c *Counter) Add(n int64) { atomic.AddInt64((*int64)(c), n) }

// Load returns the count so far.
func (c *Counter) Load() int64 { return atomic.LoadInt64((*int64)(c)) }

// A Gauge follows a level that rises and falls.
type Gauge struct {
	// Peak is the highest level so far.
	Peak  Counter
	level int64
}

// Add moves the level up or down.
func (g *Gauge) Add(delta int64) {
	level := atomic.AddInt64(&g.level, delta)
	for peak := g.Peak.Load(); level > peak && !atomic.CompareAndSwapInt64((*int64)(&g.Peak), peak, level); {
		peak = g.Peak.Load()
	}
}
