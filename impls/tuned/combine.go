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
	// maxTableKeys keeps a map task's table within the last-level cache.
	maxTableKeys = 1 << 18
	// These shares of repeats in the probe pay for a cache, and for a table.
	cacheRepeats, tableRepeats = 0.15, 0.25
)

type combineMode int

const (
	probing combineMode = iota
	passing             // keys hardly repeat
	caching             // some keys are hot
	tabling             // there are few keys for so many records
)

// A combiner is the map-side combine of one task. It folds only while that
// costs less than shuffling the records would.
type combiner struct {
	host     part.Host
	mem      *memory.Grant
	emit     func(shuffle.Batch) error
	expected int64 // records in the split; 0 is unknown
	mode     combineMode
	seen     int // records in this mode
	table    table.Table
	cache    *table.Cache
}

func newCombiner(host part.Host, mem *memory.Grant, emit func(shuffle.Batch) error) *combiner {
	job := host.Job
	return &combiner{host: host, mem: mem, emit: emit, expected: job.Bytes / int64(job.Maps) / recordSize(job.Layouts[0])}
}

func (c *combiner) config(keys int) table.Config {
	return table.Config{Memory: c.mem, Layout: c.host.Job.Layouts[0], Combiner: c.host.Job.Combiner, BatchSize: c.host.FrameSize(), Keys: keys}
}

func (c *combiner) run(ctx context.Context, split shuffle.Split) error {
	if err := split.Read(ctx, c.add); err != nil {
		return err
	}
	return c.restart()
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
			return c.restart()
		}
		break
	}
	return err
}

// fold adds part of the batch to the table, and returns the rest.
func (c *combiner) fold(b shuffle.Batch) (shuffle.Batch, error) {
	if c.table == nil {
		c.table = table.New(c.config(probeRecords / 2))
	}
	head, tail := b, shuffle.Batch{}
	if c.mode == probing {
		head, tail = b.CutSome(probeRecords * int(recordSize(b.Layout)))
	}
	refused := c.table.Add(head)
	taken := len(head.Data) - len(refused.Data)
	rest := shuffle.Batch{Layout: b.Layout, Data: b.Data[taken:], Len: refused.Len + tail.Len}
	c.seen += b.Len - rest.Len

	full := refused.Len > 0 || c.table.Len() >= maxTableKeys || c.mem.Held() > c.mem.Share()
	if c.mode == probing && c.seen >= probeRecords || full {
		return rest, c.choose(full)
	}
	return rest, nil
}

func (c *combiner) choose(full bool) error {
	seen, repeats := float64(c.seen), float64(c.seen-c.table.Len())
	// If keys are equally likely, n draws from k of them repeat about n²/2k times.
	keys := seen * seen / (2*repeats + 1)
	cacheable := c.host.Job.Layouts[0] == records.Pairs && c.host.Job.Combiner.Bytes == nil
	switch {
	case cacheable && repeats >= cacheRepeats*seen:
		c.mode, c.cache = caching, table.NewCache(c.config(int(c.expected/8)), c.emit)
	case repeats >= tableRepeats*seen, !full && keys < maxTableKeys/2 && 8*keys < float64(c.expected):
		if c.mode = tabling; !full {
			return nil
		}
	default:
		c.mode = passing
	}
	c.seen = 0
	return c.table.Drain(false, c.emit)
}

// restart emits all that is held, and probes again.
func (c *combiner) restart() error {
	cache, held := c.cache, c.table
	c.mode, c.seen, c.cache, c.table = probing, 0, nil, nil
	if cache != nil {
		return cache.Drain()
	}
	if held != nil {
		return held.Drain(false, c.emit)
	}
	return nil
}
