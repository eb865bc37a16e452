package shuffletest

import (
	"cmp"
	"slices"
	"sync/atomic"

	"github.com/shufflebench/shufflebench/internal/intercept"
	"github.com/shufflebench/shufflebench/shuffle"
)

// sideSize is the input of each of two executors.
const sideSize = 1 << 20

// overTheNetwork gives each executor one value of every key. Wherever a plan
// brings the two together, one of them has to cross.
func (s suite) overTheNetwork() error {
	var cases []Case
	for _, layout := range []shuffle.Layout{{Key: 8, Value: 504}, pairs} {
		left, right := noise(layout, 2, sideSize, 0), noise(layout, 2, sideSize, 1)
		both := shuffle.Input{Layout: layout, Splits: slices.Concat(left.Splits, right.Splits), Bytes: 2 * sideSize}
		combine := s.roomy(shuffle.Combine, both)
		combine.Config.Combine = true
		spilled := s.roomy(shuffle.Group, both)
		spilled.Config.Memory = int64(spilled.Config.Cores) * shuffle.MinSlotMemory
		cases = append(cases, combine, spilled, s.roomy(shuffle.Sort, both), s.roomy(shuffle.Join, left, right))
		if s.impl.Plan == nil { // a plan may leave each record where it is
			cases = append(cases, s.roomy(shuffle.Repartition, both))
		}
	}
	return findViolation(s.ctx, cases, s.checkTraffic)
}

func (s suite) checkTraffic(c Case) error {
	var crossed atomic.Int64
	c.Config.Placement = []int{0, 0, 1, 1}
	c.Config.Listen = intercept.Proxy(nil, func(size int) (intercept.Fault, bool) {
		crossed.Add(int64(size))
		return intercept.Fault{}, false
	})
	t, err := run(s.ctx, s.impl, c, discard)
	if err = cmp.Or(err, t.err); err != nil {
		return s.failure(c, err)
	}
	layout := c.Inputs[0].Layout
	if least := int64(sideSize / layout.Width() * layout.Value); crossed.Load() < least {
		return violation(c, "%d KiB of records had to pass between executors, and the network carried %d: send them through Env.Network, and share no memory or files",
			least>>10, crossed.Load()>>10)
	}
	return nil
}
