package shuffletest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/shufflebench/shufflebench/internal/intercept"
	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/block"
	"github.com/shufflebench/shufflebench/shuffle/faults"
)

// recovers checks that a job gives the right answer, after at least so many retries.
func (s suite) recovers(retries int64, c Case) error {
	metrics, err := CheckCase(s.ctx, s.impl, c)
	if err == nil && metrics.Retries < retries {
		err = fmt.Errorf("%v: %d tasks were tried again, and at least %d had to be", c, metrics.Retries, retries)
	}
	return err
}

// Each map first fails midway, then finishes with other records but is not
// accepted, and then succeeds. Each reducer first fails after some output.
func (s suite) oneAttemptWins() error {
	const maps = 3
	other := random(pairs, 1, 700, 50).Splits[0]
	fail := func(shuffle.Batch) error { return faults.ErrInjected }
	s = s.with(intercept.Hooks{
		Map: func(task shuffle.MapTask, split shuffle.Split, run func(shuffle.Split) error) error {
			switch task.Attempt {
			case 0:
				return run(intercept.AfterRead(split, fail))
			case 1:
				return cmp.Or(run(other), faults.ErrInjected)
			}
			return run(split)
		},
		Reduce: func(task shuffle.ReduceTask, out shuffle.Sink, run func(shuffle.Sink) error) error {
			if task.Attempt == 0 {
				out = intercept.AfterWrite(out, fail)
			}
			return run(out)
		},
	})
	in := random(pairs, maps, 4000, 900)
	return cmp.Or(s.recovers(2*maps+1, s.roomy(shuffle.Repartition, in)), s.recovers(2*maps+1, s.roomy(shuffle.Combine, in)))
}

// One reducer commits. Then a map's output is lost, and made again in another order.
func (s suite) lostOutput() error {
	outcome := fmt.Errorf("%w: every plan has one task", errNothingToBreak)
	for _, op := range []shuffle.Op{shuffle.Repartition, shuffle.Sort, shuffle.Join} {
		var started atomic.Int64
		losing := s.with(intercept.Hooks{
			Map: func(task shuffle.MapTask, split shuffle.Split, run func(shuffle.Split) error) error {
				if task.Attempt > 0 {
					split = reversed(split)
				}
				return run(split)
			},
			Reduce: func(_ shuffle.ReduceTask, out shuffle.Sink, run func(shuffle.Sink) error) error {
				if started.Add(1) == 2 {
					return &shuffle.FetchError{Map: 1, Err: block.ErrMissing}
				}
				return run(out)
			},
		})
		c := s.roomy(op, random(variable, 3, 600, 300), random(variable, 2, 200, 300))
		c.Config.Cores, c.Config.Codec = 1, shuffle.LZ4
		// A plan may make one task of all partitions, and then nothing is lost.
		if err := losing.recovers(2, c); started.Load() != 1 {
			if outcome = err; err != nil {
				break
			}
		}
	}
	return outcome
}

func reversed(split shuffle.Split) intercept.SplitFunc {
	return func(ctx context.Context, emit func(shuffle.Batch) error) error {
		var records shuffle.Batches
		err := split.Read(ctx, func(b shuffle.Batch) error {
			for key, value := range b.All() {
				records = append(records, shuffle.Batch{Layout: b.Layout, Data: b.Layout.Append(nil, key, value), Len: 1})
			}
			return nil
		})
		slices.Reverse(records)
		return cmp.Or(err, records.Read(ctx, emit))
	}
}

// Once the maps are done, every file is cut to nothing, or to half.
func (s suite) damagedFiles() error {
	outcome := fmt.Errorf("%w: no file was there to cut", errNothingToBreak)
	for halves := range int64(2) {
		c := s.spilling()
		c.Config.Cores = 1 // so that no task is using the files
		var files sync.Map
		c.Config.FS = hookFiles(func(op intercept.FileOp, name string) error {
			if op == intercept.OpWrite {
				files.Store(name, nil)
			}
			return nil
		})
		cutAll := sync.OnceValue(func() error {
			for name := range files.Range {
				info, err := os.Stat(name.(string))
				if err == nil {
					outcome, err = nil, os.Truncate(name.(string), info.Size()*halves/2)
				}
				if err != nil && !errors.Is(err, fs.ErrNotExist) {
					return err
				}
			}
			return nil
		})
		cutFirst := func(_ shuffle.ReduceTask, out shuffle.Sink, run func(shuffle.Sink) error) error {
			if err := cutAll(); err != nil {
				return err
			}
			return run(out)
		}
		if err := s.with(intercept.Hooks{Reduce: cutFirst}).checkTight(0, c); err != nil {
			return fmt.Errorf("with files cut to %d%%: %w", 50*halves, err)
		}
	}
	return outcome
}
