package shuffletest

import (
	"context"
	"errors"
	"fmt"

	"github.com/shufflebench/shufflebench/internal/intercept"
	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/engine"
	"github.com/shufflebench/shufflebench/shuffle/memory"
)

// A suite is the implementation under test.
type suite struct {
	ctx  context.Context
	impl shuffle.Implementation
}

var (
	pairs    = shuffle.Layout{Key: 8, Value: 8}
	variable = shuffle.Layout{Key: shuffle.Variable, Value: shuffle.Variable}
	everyOp  = []shuffle.Op{shuffle.Repartition, shuffle.Combine, shuffle.Group, shuffle.Sort, shuffle.Join, shuffle.Cogroup}
)

// with returns the suite of the same implementation under hooks.
func (s suite) with(hooks intercept.Hooks) suite { return suite{s.ctx, hooks.Wrap(s.impl)} }

// roomy returns a job on two executors, with memory to spare. Of the inputs it
// takes one, unless the operator has use for more.
func (s suite) roomy(op shuffle.Op, inputs ...shuffle.Input) Case {
	cfg := engine.Config{Op: op, Settings: shuffle.Settings{Reducers: 3, Executors: 2, Cores: 3, Memory: 96 << 20, BufferSize: 2 << 10, Overlap: s.impl.Overlaps}}
	if op < shuffle.Join {
		inputs = inputs[:1]
	}
	if op == shuffle.Combine {
		if cfg.Combiner.Sum = inputs[0].Layout.Value == 8; !cfg.Combiner.Sum {
			cfg.Combiner.Bytes = addBytes
		}
	}
	return Case{cfg, inputs}
}

// reducingOps are those in which the implementation's reducers hold records.
func (s suite) reducingOps() []shuffle.Op {
	ops := []shuffle.Op{shuffle.Combine, shuffle.Group, shuffle.Sort}
	if s.impl.Joins {
		ops = append(ops, shuffle.Join)
	}
	return ops
}

// tight returns a job with the least memory that the engine accepts.
func (s suite) tight(op shuffle.Op, executors, slots int, inputs ...shuffle.Input) Case {
	c := s.roomy(op, inputs...)
	c.Config.Executors, c.Config.Cores, c.Config.Memory = executors, slots, int64(slots)*shuffle.MinSlotMemory
	return c
}

// small returns a job with few enough file and socket operations to fail each in turn.
func (s suite) small() Case {
	c := s.roomy(shuffle.Group, random(pairs, 2, 60, 40))
	c.Config.Reducers, c.Config.Cores, c.Config.Memory = 2, 2, 8<<20
	return c
}

// spilling returns a job that even a design with no files of its own must put on disk.
func (s suite) spilling() Case {
	c := s.tight(shuffle.Repartition, 2, 2, random(shuffle.Layout{Key: 8, Value: 2000}, 6, 300, 300))
	c.Config.Reducers, c.Config.BufferSize = 2, 16<<10
	return c
}

// check returns the error of the first case that fails. No fault is injected, so a
// retry counts as a failure.
func (s suite) check(cases ...Case) error {
	for _, c := range cases {
		metrics, err := CheckCase(s.ctx, s.impl, c)
		if err != nil {
			return err
		}
		if metrics.Retries > 0 {
			return fmt.Errorf("%v: %d tasks failed for no reason, and were tried again", c, metrics.Retries)
		}
	}
	return nil
}

// allowed reports whether a design that does not promise to spill ran out of memory.
func (s suite) allowed(err error) bool {
	return !s.impl.Spills && errors.Is(err, memory.ErrOutOfMemory)
}

// failure adds the job's description to an error. It is nil for an allowed error.
func (s suite) failure(c Case, err error) error {
	if err == nil || s.allowed(err) {
		return nil
	}
	return fmt.Errorf("%v: %w", c, err)
}

// checkTight checks cases that have little memory. Their peak may pass the budget by
// a quarter, and by slack more for outsized records.
func (s suite) checkTight(slack int64, cases ...Case) error {
	for _, c := range cases {
		metrics, err := CheckCase(s.ctx, s.impl, c)
		if err != nil && !s.allowed(err) {
			return err
		}
		if most := c.Config.Memory*5/4 + slack; metrics.PeakBytes.Load() > most {
			return fmt.Errorf("%v: memory peaked at %d KiB, and may reach %d", c, metrics.PeakBytes>>10, most>>10)
		}
	}
	return nil
}

// addBytes adds values byte by byte, so that every value shows in the result.
func addBytes(dst, a, b []byte) []byte {
	if len(a) < len(b) {
		a, b = b, a
	}
	at := len(dst)
	dst = append(dst, a...)
	for i, c := range b {
		dst[at+i] += c
	}
	return dst
}
