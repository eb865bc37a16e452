package shuffletest

import (
	"cmp"
	"context"
	"runtime/debug"
	"slices"

	"github.com/shufflebench/shufflebench/internal/intercept"
	"github.com/shufflebench/shufflebench/internal/rss"
	"github.com/shufflebench/shufflebench/shuffle"
)

const (
	budget    = 4 << 20
	budgetJob = 8 * budget
	// mostHeld leaves room for buffers on Go's heap.
	mostHeld = 2 * budget
	// mostGrowth also leaves room for huge pages, stacks and the runtime.
	mostGrowth = 5 * budget
)

// withinBudget has a job for each place where data waits: in a map, between
// the stages, in each kind of reducer, and in a fetch.
func (s suite) withinBudget() error {
	const maps = 32
	wide := shuffle.Layout{Key: 8, Value: 1016}
	job := func(op shuffle.Op, inputs ...shuffle.Input) Case {
		c := s.roomy(op, inputs...)
		c.Config.Reducers, c.Config.Executors, c.Config.Cores, c.Config.Memory, c.Config.BufferSize = 1, 1, 1, budget, 64<<10
		c.Config.Combine = op == shuffle.Combine
		return c
	}
	many := noise(wide, maps, budgetJob, 0)
	fetch := job(shuffle.Repartition, many)
	fetch.Config.Executors, fetch.Config.Placement = 2, slices.Repeat([]int{1}, maps)
	cases := []Case{job(shuffle.Repartition, noise(wide, 1, budgetJob, 0)), job(shuffle.Combine, noise(pairs, 1, budgetJob, 0)), fetch}
	for _, op := range s.reducingOps() {
		cases = append(cases, job(op, many, noise(wide, maps, budgetJob, 1)))
	}
	return findViolation(s.ctx, cases, s.checkBudget)
}

func (s suite) checkBudget(c Case) error {
	debug.FreeOSMemory()
	ctx, stop := context.WithCancelCause(s.ctx)
	defer stop(nil)
	m := &monitor{job: c, stop: stop, baseline: rss.Anonymous()}
	c.Config.FS = monitoredFS{monitor: m}
	s = s.with(intercept.Hooks{Map: m.runMap, Reduce: m.runReduce})
	t, err := run(ctx, s.impl, c, discard)
	return cmp.Or(context.Cause(ctx), s.failure(c, cmp.Or(err, t.err)))
}
