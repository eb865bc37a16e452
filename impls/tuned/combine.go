package tuned

import (
	"context"

	"github.com/shufflebench/shufflebench/internal/records"
	"github.com/shufflebench/shufflebench/internal/table"
	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/memory"
	"github.com/shufflebench/shufflebench/shuffle/part"
)

const (
	// probeRecords are folded in a table to see how often keys repeat.
	probeRecords = 4096
	// The choice that follows stands for stretchRecords, since data changes.
	stretchRecords = 1 << 21
	// maxTableKeys keeps a map task's table within the last-level cache, and
	// cachedTableKeys within the second level.
	maxTableKeys, cachedTableKeys = 1 << 17, 9000
	// These shares of repeats pay for a cache, for a table, for starting a table
	// again once it leaves the second level, and for keeping one over a cache.
	cacheRepeats, tableRepeats, restartRepeats, keepRepeats = 0.15, 0.25, 0.6, 0.9
)

type combineMode int

const (
	probing combineMode = iota
	passing             // keys hardly repeat
	caching             // some keys are hot
	tabling             // there are few keys for so many records
)

// A choice is how a slot combines. It carries over from one task to the next.
type choice struct {
	mode combineMode
	seen int // records in this mode
	keys int // to make room for in a new table
}

// A combiner is the map-side combine of one task. It folds only while that
// costs less than shuffling the records would.
type combiner struct {
	*choice
	host     part.Host
	mem      *memory.Grant
	emit     func(shuffle.Batch) error
	expected int64 // records in the split; 0 is unknown
	// evenKeys is how many keys the probe implies, if all are equally likely.
	evenKeys float64
	table    table.Table
	cache    *table.Cache
}

func newCombiner(host part.Host, mem *memory.Grant, last *choice, emit func(shuffle.Batch) error) *combiner {
	job := host.Job
	c := &combiner{choice: last, host: host, mem: mem, emit: emit, expected: job.Bytes / int64(job.Maps) / recordSize(job.Layouts[0])}
	switch c.mode {
	case caching:
		c.startCache()
	case probing, tabling: // a table is its own probe
		c.mode, c.seen = probing, 0
	case passing:
	}
	return c
}

func (c *combiner) startCache() {
	c.mode, c.cache = caching, table.NewCache(c.config(int(c.expected/8)), c.emit)
}

func (c *combiner) config(keys int) table.Config {
	return table.Config{Memory: c.mem, Layout: c.host.Job.Layouts[0], Combiner: c.host.Job.Combiner, BatchSize: c.host.FrameSize(), Keys: keys}
}

func (c *combiner) run(ctx context.Context, split shuffle.Split) error {
	if err := split.Read(ctx, c.add); err != nil {
		return err
	}
	return c.drain()
}

func (c *combiner) add(b shuffle.Batch) (err error) {
	for b.Len > 0 && err == nil {
		switch c.mode {
		case probing, tabling:
			b, err = c.fold(b)
			continue
		case passing:
			err = c.emit(b)
		case caching:
			err = c.cache.Add(b)
		}
		if c.seen += b.Len; err == nil && c.seen >= stretchRecords {
			c.mode, c.seen = probing, 0
			return c.drain()
		}
		break
	}
	return err
}

// fold adds part of the batch to the table, and returns the rest.
func (c *combiner) fold(b shuffle.Batch) (shuffle.Batch, error) {
	if c.table == nil {
		c.table = table.New(c.config(max(probeRecords/2, c.keys)))
	}
	head, tail := b, shuffle.Batch{}
	if c.mode == probing {
		head, tail = b.CutSome(probeRecords * int(recordSize(b.Layout)))
	}
	before := c.table.Len()
	refused := c.table.Add(head)
	taken := len(head.Data) - len(refused.Data)
	rest := shuffle.Batch{Layout: b.Layout, Data: b.Data[taken:], Len: refused.Len + tail.Len}
	c.seen += b.Len - rest.Len

	keys := c.table.Len()
	if !c.cacheable() {
		c.keys = min(max(c.keys, keys), cachedTableKeys)
	}
	switch full := refused.Len > 0 || keys >= maxTableKeys || c.mem.Held() > c.mem.Share(); {
	case full:
		return rest, c.leaveTable()
	case c.mode == probing:
		if c.seen >= probeRecords {
			return rest, c.endProbe()
		}
	case c.cacheable():
		// More keys than the probe implied: a few are hot, and the rest will not repeat.
		if float64(keys) > 1.5*c.evenKeys && c.repeats() < keepRepeats {
			return rest, c.leaveTable()
		}
	case before < cachedTableKeys && keys >= cachedTableKeys && c.repeats() >= restartRepeats:
		return rest, c.leaveTable()
	}
	return rest, nil
}

func (c *combiner) repeats() float64 { return 1 - float64(c.table.Len())/float64(c.seen) }

func (c *combiner) cacheable() bool {
	return c.host.Job.Layouts[0] == records.Pairs && c.host.Job.Combiner.Bytes == nil
}

func (c *combiner) endProbe() error {
	// n draws from k equally likely keys repeat about n²/2k times.
	n := float64(c.seen)
	c.evenKeys = n * n / (2*n*c.repeats() + 1)
	few := c.evenKeys < maxTableKeys/2 && 4*c.evenKeys < float64(c.expected)
	if !few && c.repeats() < tableRepeats {
		return c.leaveTable()
	}
	c.mode = tabling
	if !c.cacheable() {
		return nil
	}
	// Keys rarely collide in a sparse table, and a small one can afford that.
	probe := c.table
	c.table, c.seen = table.New(c.config(int(max(c.evenKeys, min(4*c.evenKeys, 2*cachedTableKeys))))), 0
	return probe.Drain(false, c.emit)
}

// leaveTable emits the table, and chooses what follows by how well it did.
func (c *combiner) leaveTable() error {
	switch repeats := c.repeats(); {
	case c.cacheable() && repeats >= cacheRepeats:
		c.startCache()
	case repeats >= tableRepeats:
		c.mode = tabling
	default:
		c.mode = passing
	}
	c.seen = 0
	return c.table.Drain(false, c.emit)
}

// drain emits all that is held.
func (c *combiner) drain() error {
	cache, held := c.cache, c.table
	c.cache, c.table = nil, nil
	if cache != nil {
		return cache.Drain()
	}
	if held != nil {
		return held.Drain(false, c.emit)
	}
	return nil
}
