package shuffletest

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"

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

// check stops at the first case that fails. With no fault to excuse it, so does a retry.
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

// excuses lets a design that does not promise to spill run out of memory.
func (s suite) excuses(err error) bool {
	return !s.impl.Spills && errors.Is(err, memory.ErrOutOfMemory)
}

// failure names the job of an error, unless that is nil or excused.
func (s suite) failure(c Case, err error) error {
	if err == nil || s.excuses(err) {
		return nil
	}
	return fmt.Errorf("%v: %w", c, err)
}

// checkTight lets the peak pass the budget by a quarter, and by slack for outsized records.
func (s suite) checkTight(slack int64, cases ...Case) error {
	for _, c := range cases {
		metrics, err := CheckCase(s.ctx, s.impl, c)
		if err != nil && !s.excuses(err) {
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

// random returns n seeded records with at most so many distinct keys. Variable
// keys share prefixes, and some Variable keys and values need two length bytes.
func random(layout shuffle.Layout, maps, n, distinct int) shuffle.Input {
	r := rand.New(rand.NewPCG(uint64(n), uint64(maps)))
	return NewInput(layout, maps, n, func(int) (key, value []byte) {
		id, valueLen := r.IntN(distinct), layout.Value
		if valueLen == shuffle.Variable {
			valueLen = []int{0, 1, 8, 13, 40, 150}[r.IntN(6)]
		}
		if layout.Key != shuffle.Variable {
			return filled(layout.Key, uint64(id)), filled(valueLen, r.Uint64())
		}
		key = filled([]int{0, 0, 3, 7, 8, 20, 140}[id%7], 0)
		return strconv.AppendInt(key, int64(id), 10), filled(valueLen, r.Uint64())
	})
}

// filled returns size bytes that depend on the seed, and that compress.
func filled(size int, seed uint64) []byte {
	data := binary.BigEndian.AppendUint64(make([]byte, 0, size+8), (seed+1)*0x9e3779b97f4a7c15)
	for len(data) < size {
		data = append(data, data[:min(len(data), size-len(data))]...)
	}
	return data[:size]
}
