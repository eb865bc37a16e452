package impls

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/shufflebench/shufflebench/impls/aggregator"
	"github.com/shufflebench/shufflebench/impls/internal/jobtest"
	"github.com/shufflebench/shufflebench/impls/writer"
	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/part"
)

// A heldBack split starts once it is ready.
type heldBack struct {
	shuffle.Split
	ready func() bool
}

func (s heldBack) Read(ctx context.Context, emit func(shuffle.Batch) error) error {
	for deadline := time.Now().Add(20 * time.Second); !s.ready(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			return errors.New("nothing was copied while maps ran")
		}
	}
	return s.Split.Read(ctx, emit)
}

func TestEveryFetcherCopiesWhileTheLastMapRuns(t *testing.T) {
	records := jobtest.Numbered(0, 8000)
	for _, f := range Builtin().Fetchers {
		hosts, start := make([]part.Host, 2), f.Start
		f.Start = func(ctx context.Context, host part.Host) (part.Fetcher, error) {
			hosts[host.ID] = host
			return start(ctx, host)
		}
		in := jobtest.Input(jobtest.Pairs, records, 8)
		in.Splits[7] = heldBack{in.Splits[7], func() bool {
			statuses := hosts[0].Tracker.Statuses()
			for partition := range 4 {
				home := hosts[partition%2]
				for _, ref := range part.Refs(statuses, partition) {
					if ref.Executor != home.ID && !home.Store.HasCopy(ref.ID) {
						return false
					}
				}
			}
			return len(statuses) == 7
		}}
		cfg := smallJob(t)
		cfg.Overlap = true
		got, m, err := jobtest.Run(t.Context(), Compose(f.Name, "", writer.Sort, f, aggregator.HashMap), cfg, in)
		if err != nil || !jobtest.Same(got, records) || m.RemoteBytes > m.ShuffleBytes*6/10 {
			t.Errorf("%s: %d records, and %d of %d bytes fetched: %v", f.Name, len(got), m.RemoteBytes, m.ShuffleBytes, err)
		}
	}
}
