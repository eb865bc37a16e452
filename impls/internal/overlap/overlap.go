// Package overlap fetches blocks while map tasks still run, as Hadoop does.
//
// An executor calls [Start] when it starts, and [Prefetcher.Stop] before each
// reduce task. In between, the blocks of its own reducers are copied into its
// store, where a [part.Gatherer] finds them. Whatever was not copied in time is
// fetched the usual way.
package overlap

import (
	"context"
	"sync"

	"github.com/shufflebench/shufflebench/internal/spill"
	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/block"
	"github.com/shufflebench/shufflebench/shuffle/memory"
	"github.com/shufflebench/shufflebench/shuffle/part"
)

const (
	// slowStartPercent of the maps must finish before copying starts.
	slowStartPercent = 5
	// A round is the blocks of one fetch.
	maxRoundBlocks = 4096
	// copyCost is what the store spends on a copy: a map entry and an extent.
	copyCost = 128

	// The executor's budget is divided by each of these to give a limit.
	copiesDivisor   = 4  // on the copies in memory, with their metadata
	metadataDivisor = 16 // on the metadata alone
	roundDivisor    = 16 // on the size of one round
	fetchDivisor    = 4  // on the grant by which the fetcher sizes its buffers
)

// A Prefetcher copies blocks in the background, and takes no task slot.
type Prefetcher struct {
	host    part.Host
	fetcher part.Fetcher
	copies  *memory.Grant // lasts until the job ends
	buffers *memory.Grant
	room    int64 // how many more blocks there is metadata room for

	file     spill.File
	fileSize int64
	diskErr  error

	cancel  context.CancelFunc
	copying sync.WaitGroup
}

// Start begins to copy those blocks of other executors whose numbers have this
// executor as their [shuffle.Job.Home]. It returns nil, which may be stopped like
// any other prefetcher, if the job does not ask for overlap or there is no fetcher.
func Start(ctx context.Context, host part.Host, fetcher part.Fetcher) *Prefetcher {
	if !host.Job.Overlap || fetcher == nil {
		return nil
	}
	limit := host.Memory.Limit()
	p := &Prefetcher{
		host: host, fetcher: fetcher, file: spill.File{Env: host.Env},
		copies:  host.Memory.Reserve(limit / copiesDivisor),
		buffers: host.Memory.Reserve(limit / fetchDivisor),
		room:    limit / metadataDivisor / copyCost,
	}
	ctx, p.cancel = context.WithCancel(ctx)
	p.copying.Go(func() {
		defer p.buffers.Close()
		p.follow(ctx)
	})
	return p
}

// Stop ends the copying, keeps the blocks that arrived whole, and reports a
// failure to write them to disk. Any goroutine may call it, any number of times.
func (p *Prefetcher) Stop() error {
	if p == nil {
		return nil
	}
	p.cancel()
	p.copying.Wait()
	return p.diskErr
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
func (p *Prefetcher) follow(ctx context.Context) {
	maps := p.host.Job.Maps
	finished := map[int]bool{}
	var waiting []shuffle.MapStatus
	for fresh := range p.host.Tracker.Watch(ctx) {
		for _, status := range fresh {
			finished[status.Map] = true
			if status.Executor != p.host.ID {
				waiting = append(waiting, status)
			}
		}
		if len(finished)*100 < maps*slowStartPercent {
			continue
		}
		if len(finished) == maps || !p.copyMaps(ctx, waiting) {
			return
		}
		waiting = waiting[:0]
	}
}

// copyMaps reports whether there is any point in going on.
func (p *Prefetcher) copyMaps(ctx context.Context, statuses []shuffle.MapStatus) bool {
	var round []part.Ref
	var size int64
	for _, s := range statuses {
		for e := range s.Blocks.All() {
			if p.host.Job.Home(e.Number) != p.host.ID {
				continue
			}
			if p.room == 0 || len(round) == maxRoundBlocks || size+e.Size > p.host.Memory.Limit()/roundDivisor {
				if !p.copyRound(ctx, round, size) || p.room == 0 {
					return false
				}
				round, size = nil, 0
			}
			id := block.ID{Map: int32(s.Map), Attempt: int32(s.Attempt), Number: int32(e.Number)}
			round = append(round, part.Ref{ID: id, Executor: s.Executor, Size: e.Size, Input: s.Input, Sorted: s.Sorted})
			size += e.Size
			p.room--
		}
	}
	return p.copyRound(ctx, round, size)
}
