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
	// probeRecords is how many records are combined in a table to see how often keys repeat.
	probeRecords = 4096
	// reprobeAfter is how many records go by without a table before the next probe,
	// in case the data has changed.
	reprobeAfter = 1 << 21
	// maxTableKeys keeps a map task's table within the CPU's last-level cache, and
	// cachedTableKeys within the second level.
	maxTableKeys, cachedTableKeys = 1 << 17, 9000

	// Each of these is the least fraction of records with a repeated key at which it pays:
	cacheRepeats   = 0.15 // to use a cache
	tableRepeats   = 0.25 // to use a table
	restartRepeats = 0.6  // to empty a table that outgrows the second-level cache
	keepRepeats    = 0.9  // to keep a table that has more keys than the probe predicted
)

type combineMode int

const (
	probing    combineMode = iota
	passing                // keys hardly repeat, so records are not combined
	usingCache             // some keys are hot
	usingTable             // there are few keys for the number of records
)

// A combineState is how a slot combines. It carries over from one task to the next.
type combineState struct {
	mode combineMode
	seen int // records in this mode
	keys int // to make room for in a new table
}

// A combiner is the map-side combine of one task. It combines only while that
// costs less than shuffling the records would.
type combiner struct {
	*combineState
	host     part.Host
	mem      *memory.Grant
	emit     func(shuffle.Batch) error
	expected int64 // records in the split; 0 is unknown
	// evenKeys is the number of distinct keys that the probe predicts, if all are equally likely.
	evenKeys float64
	table    table.Table
	cache    *table.Cache
}

func (c *combiner) run(ctx context.Context, split shuffle.Split) error {
	job := c.host.Job
	c.expected = job.Bytes / int64(job.Maps) / recordSize(job.Layouts[0])
	if c.mode == usingCache {
		c.startCache()
	} else if c.mode != passing { // each task starts a new table, which serves as a probe
		c.mode, c.seen = probing, 0
	}
	if err := split.Read(ctx, c.add); err != nil {
		return err
	}
	return c.drain()
}

func (c *combiner) startCache() {
	c.mode, c.cache = usingCache, table.NewCache(c.config(int(c.expected/8)), c.emit)
}

func (c *combiner) config(keys int) table.Config {
	return table.Config{Memory: c.mem, Layout: c.host.Job.Layouts[0], Combiner: c.host.Job.Combiner, BatchSize: c.host.FrameSize(), Keys: keys}
}

func (c *combiner) add(b shuffle.Batch) (err error) {
	// Folding part of the batch can change the mode for the rest.
	for b.Len > 0 && (c.mode == probing || c.mode == usingTable) {
		if b, err = c.fold(b); err != nil {
			return err
		}
	}
	switch {
	case b.Len == 0:
		return nil
	case c.mode == usingCache:
		err = c.cache.Add(b)
	default:
		err = c.emit(b)
	}
	if c.seen += b.Len; err != nil || c.seen < reprobeAfter {
		return err
	}
	c.mode, c.seen = probing, 0
	return c.drain()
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
		// There are more keys than the probe predicted, so a few are hot and the rest will not repeat.
		if float64(keys) > 1.5*c.evenKeys && c.repeats() < keepRepeats {
			return rest, c.leaveTable()
		}
	case before < cachedTableKeys && keys >= cachedTableKeys && c.repeats() >= restartRepeats:
		return rest, c.leaveTable()
	}
	return rest, nil
}

// repeats is the fraction of the records seen whose key was in the table already.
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
	c.mode = usingTable
	if !c.cacheable() {
		return nil
	}
	// Keys rarely collide in a sparse table, and a small one can afford that.
	probe := c.table
	c.table, c.seen = table.New(c.config(int(max(c.evenKeys, min(4*c.evenKeys, 2*cachedTableKeys))))), 0
	return probe.Drain(false, c.emit)
}

// leaveTable emits the table's records, and chooses the next mode by how many had repeated keys.
func (c *combiner) leaveTable() error {
	switch repeats := c.repeats(); {
	case c.cacheable() && repeats >= cacheRepeats:
		c.startCache()
	case repeats >= tableRepeats:
		c.mode = usingTable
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
