package shuffletest

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/engine"
)

// A Case is one job, small enough to hold in memory.
type Case struct {
	Config engine.Config
	Inputs []shuffle.Input
}

func (c Case) String() string {
	cfg, maps := c.Config, 0
	var layouts []shuffle.Layout
	for _, in := range c.Inputs {
		layouts, maps = append(layouts, in.Layout), maps+len(in.Splits)
	}
	notes := []string{fmt.Sprintf("%v of %+v, %d maps, %d reducers, %d executors, %d slots, %d KiB",
		cfg.Op, layouts, maps, cfg.Reducers, cfg.Executors, cfg.Cores, cfg.Memory>>10), string(cfg.MemoryPolicy), string(cfg.Codec)}
	for note, on := range map[string]bool{"map-side combine": cfg.Combine, "overlap": cfg.Overlap, "ordered": cfg.Ordered} {
		if on {
			notes = append(notes, note)
		}
	}
	slices.Sort(notes[1:])
	return strings.Join(slices.DeleteFunc(notes, func(note string) bool { return note == "" }), ", ")
}

// CheckCase runs one job and compares it with a plain Go map. It checks the records,
// their partitions and order, the counts of records received and of files, and that
// the job leaves no file or goroutine. If the job fails but cleans up, the error
// wraps the job's own, which may be [memory.ErrOutOfMemory].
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
