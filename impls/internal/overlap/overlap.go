// Package overlap fetches blocks while map tasks still run, as Hadoop does.
//
// An executor calls [Start] when it starts, and [Prefetcher.Stop] before each
// reduce task. In between, the blocks of its own reducers are copied into its
// store, where a [part.Gatherer] finds them. Whatever was not copied in time is
// fetched the usual way.
package overlap

import (
	"context"

	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/block"
	"github.com/shufflebench/shufflebench/shuffle/memory"
	"github.com/shufflebench/shufflebench/shuffle/part"
	"github.com/shufflebench/shufflebench/shuffle/timeline"
)

const (
	// slowStartPercent of the maps must finish before copying starts.
	slowStartPercent = 5
	// A round is the blocks of one fetch.
	maxRoundBlocks = 4096
	// copyCost is what the store spends on a copy: a map entry and an extent.
	copyCost = 128

	// These divide the executor's budget. They bound the copies in memory with
	// their bookkeeping, the bookkeeping alone, one round, and the share that the
	// fetcher sizes its buffers by.
	copiesDivisor, ledgerDivisor, roundDivisor, fetchDivisor = 4, 16, 16, 4
)

// A Prefetcher copies blocks in the background, and takes no task slot.
type Prefetcher struct {
	cancel context.CancelFunc
	done   chan struct{}
	err    error
	copies *memory.Grant
}

// Start begins to copy those blocks of other executors whose numbers mine
// accepts. It returns nil, which may be stopped like any other prefetcher, if the
// job does not ask for overlap or there is no fetcher.
func Start(ctx context.Context, host part.Host, fetcher part.Fetcher, mine func(blockNumber int) bool) *Prefetcher {
	if !host.Job.Overlap || fetcher == nil {
		return nil
	}
	ctx, cancel := context.WithCancel(ctx)
	c := newCopier(host, fetcher, mine)
	c.track = timeline.Of(ctx)
	p := &Prefetcher{cancel: cancel, done: make(chan struct{}), copies: c.copies}
	go func() {
		defer close(p.done)
		defer c.buffers.Close()
		c.follow(ctx)
		p.err = c.diskErr
	}()
	return p
}

// Stop ends the copying, keeps the blocks that arrived whole, and reports a
// failure to write them to disk. Any goroutine may call it, any number of times.
func (p *Prefetcher) Stop() error {
	if p == nil {
		return nil
	}
	p.cancel()
	<-p.done
	return p.err
}

// Close is Stop, for when the last reduce task is over: it also frees the copies.
func (p *Prefetcher) Close() error {
	err := p.Stop()
	if p != nil {
		p.copies.Close()
	}
	return err
}

// follow copies the blocks of maps as they finish. It leaves the last of them
// alone: reducers are then about to start, and would cut the fetch short.
func (c *copier) follow(ctx context.Context) {
	maps := c.host.Job.Maps
	finished := map[int]bool{}
	var waiting []shuffle.MapStatus
	for fresh := range c.host.Tracker.Watch(ctx) {
		for _, status := range fresh {
			finished[status.Map] = true
			if status.Executor != c.host.ID {
				waiting = append(waiting, status)
			}
		}
		if len(finished)*100 < maps*slowStartPercent {
			continue
		}
		if len(finished) == maps || !c.copyMaps(ctx, waiting) {
			return
		}
		waiting = waiting[:0]
	}
}

// copyMaps reports whether there is any point in going on.
func (c *copier) copyMaps(ctx context.Context, statuses []shuffle.MapStatus) bool {
	var round []part.Ref
	var size int64
	for _, s := range statuses {
		for e := range s.Blocks.All() {
			if !c.mine(e.Number) {
				continue
			}
			if c.room == 0 || len(round) == maxRoundBlocks || size+e.Size > c.host.Memory.Limit()/roundDivisor {
				if !c.copyRound(ctx, round, size) || c.room == 0 {
					return false
				}
				round, size = nil, 0
			}
			id := block.ID{Map: int32(s.Map), Attempt: int32(s.Attempt), Number: int32(e.Number)}
			round = append(round, part.Ref{ID: id, Executor: s.Executor, Size: e.Size, Input: s.Input, Sorted: s.Sorted})
			size += e.Size
			c.room--
		}
	}
	return c.copyRound(ctx, round, size)
}
