package shuffletest

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/engine"
)

// A Case is one job, small enough to hold in memory.
type Case struct {
	Config engine.Config
	Inputs []shuffle.Input
}

func (c Case) layouts() []shuffle.Layout {
	layouts := make([]shuffle.Layout, len(c.Inputs))
	for i, in := range c.Inputs {
		layouts[i] = in.Layout
	}
	return layouts
}

func (c Case) String() string {
	cfg, maps := c.Config, 0
	for _, in := range c.Inputs {
		maps += len(in.Splits)
	}
	notes := []string{fmt.Sprintf("%v of %+v, %d maps, %d reducers, %d executors, %d slots, %d KiB",
		cfg.Op, c.layouts(), maps, cfg.Reducers, cfg.Executors, cfg.Cores, cfg.Memory>>10), string(cfg.MemoryPolicy), string(cfg.Codec)}
	for note, on := range map[string]bool{"map-side combine": cfg.Combine, "overlap": cfg.Overlap, "ordered": cfg.Ordered} {
		if on {
			notes = append(notes, note)
		}
	}
	slices.Sort(notes[1:])
	return strings.Join(slices.DeleteFunc(notes, func(note string) bool { return note == "" }), ", ")
}

// NewInput cuts n records, in order, into splits for so many maps. It copies
// what record returns.
func NewInput(layout shuffle.Layout, maps, n int, record func(i int) (key, value []byte)) shuffle.Input {
	const batchSize = 16 << 10
	in := shuffle.Input{Layout: layout}
	for m := range maps {
		var split shuffle.Batches
		for i := m * n / maps; i < (m+1)*n/maps; i++ {
			if len(split) == 0 || len(split[len(split)-1].Data) >= batchSize {
				split = append(split, shuffle.Batch{Layout: layout})
			}
			key, value := record(i)
			split[len(split)-1].Append(key, value)
			in.Bytes += int64(layout.Size(len(key), len(value)))
		}
		in.Splits = append(in.Splits, split)
	}
	return in
}

// CheckCase runs one job and holds it to a plain Go map: its records, their
// partitions and order, the counts of records received and of files, and that
// it leaves no file or goroutine. If the job fails and cleans up, the error
// wraps the job's, which may be [memory.ErrOutOfMemory].
func CheckCase(ctx context.Context, impl shuffle.Implementation, c Case) (engine.Metrics, error) {
	out := newCollector(c.Config.Ordered)
	t, err := try(ctx, impl, c, out)
	if err = cmp.Or(err, t.err); err == nil {
		err = verify(ctx, c, t, out.inOrder())
	}
	if err != nil {
		return engine.Metrics{}, fmt.Errorf("%v: %w", c, err)
	}
	return t.metrics, nil
}

// A piece is one batch of output.
type piece struct {
	partition int
	batch     shuffle.Batch
}

// A collector keeps a job's output. If ordered, it makes each task wait for
// those before it, as a consumer of a sort does.
type collector struct {
	ordered bool

	mu    sync.Mutex
	ended sync.Cond
	tasks map[int][]piece // those that have ended, by index
	turn  int
	// failed ends the waiting, since tasks after a failure may never start.
	failed bool
}

func newCollector(ordered bool) *collector {
	c := &collector{ordered: ordered, tasks: map[int][]piece{}}
	c.ended.L = &c.mu
	return c
}

func (c *collector) Open(task shuffle.ReduceTask) (engine.Attempt, error) {
	return &collected{collector: c, index: task.Index}, nil
}

func (c *collector) inOrder() (all []piece) {
	for i := range c.turn {
		all = append(all, c.tasks[i]...)
	}
	return all
}

type collected struct {
	*collector
	index  int
	pieces []piece
}

func (a *collected) Write(partition int, b shuffle.Batch) error {
	b.Data = slices.Clone(b.Data)
	a.pieces = append(a.pieces, piece{partition, b})
	a.mu.Lock()
	defer a.mu.Unlock()
	for a.ordered && a.turn < a.index && !a.failed {
		a.ended.Wait()
	}
	return nil
}

func (a *collected) Commit() ([]byte, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.tasks[a.index] != nil {
		return nil, fmt.Errorf("two attempts at task %d were committed", a.index)
	}
	a.tasks[a.index] = append([]piece{}, a.pieces...)
	for a.tasks[a.turn] != nil {
		a.turn++
	}
	a.ended.Broadcast()
	return nil, nil
}

func (a *collected) Abort() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.failed = true
	a.ended.Broadcast()
}
