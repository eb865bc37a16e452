// Package group turns the output of a Group or a Cogroup into one call per key.
//
// A [Grouper] is a [shuffle.Sink]. It calls a function with a [Group] for each
// key, and the function reads that key's values as often as it likes. A group
// that lies within one batch is read in place. Any other is copied to a buffer,
// and past that to a scratch file, so a key may hold more than the budget.
//
// [NewJoiner] builds an inner join on it.
package group

import (
	"iter"

	"github.com/shufflebench/shufflebench/internal/spill"
	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/block"
	"github.com/shufflebench/shufflebench/shuffle/memory"
)

// A Group is the records of one key. It, and all bytes from it, are valid only
// during the call that it is passed to.
type Group struct {
	Partition int
	Key       []byte

	counts  []int64 // by input
	tagged  bool
	records shuffle.Batch // only its Layout is of use if the group has spilled
	spilled []block.Extent
	err     error

	// These are for reading the spill file.
	mem       *memory.Grant
	frameSize int
}

// Len is the number of values from one input.
func (g *Group) Len(input int) int64 { return g.counts[input] }

// Values yields one input's values, without the byte that names the input. Each
// is valid until the next. Every pass starts from the first, and passes may nest.
// An error ends a pass early, and the Grouper then returns it.
func (g *Group) Values(input int) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		if g.spilled == nil {
			g.eachValue(g.records, input, yield)
		} else {
			g.eachSpilledValue(input, yield)
		}
	}
}

func (g *Group) eachValue(b shuffle.Batch, input int, yield func([]byte) bool) bool {
	for _, value := range b.All() {
		if g.tagged {
			if int(value[0]) != input {
				continue
			}
			value = value[1:]
		}
		if !yield(value) {
			return false
		}
	}
	return true
}

func (g *Group) eachSpilledValue(input int, yield func([]byte) bool) {
	pass := spill.NewReader(g.mem, g.records.Layout, g.frameSize)
	defer pass.Close()
	for pass.Reset(g.spilled); g.err == nil; {
		var b shuffle.Batch
		if b, _, g.err = pass.Next(); b.Len == 0 || !g.eachValue(b, input, yield) {
			return
		}
	}
}
