package shufflebench

import (
	"cmp"
	"context"
	"errors"
	"iter"

	"github.com/shufflebench/shufflebench/internal/group"
	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/memory"
	"github.com/shufflebench/shufflebench/shuffle/vfs"
)

// GroupByKey yields each key once, in no order, with its values.
func GroupByKey[K, V any](ctx context.Context, records iter.Seq2[K, V], options ...Option) (groups iter.Seq2[K, Values[V]], failure func() error) {
	return lazily(ctx, shuffle.Group, options, typesOf[K, V](), func(j *job, yield func(K, Values[V]) bool) error {
		in := addInput[K, V](j)
		in.read(records)
		return eachGroup(j, in.key, func(key K, at visit) bool { return yield(key, Values[V]{at, 0, in.value}) })
	})
}

// Cogroup yields each key of either input once, in no order, with its values in
// both. It reads all of left, and then all of right.
func Cogroup[K, L, R any](ctx context.Context, left iter.Seq2[K, L], right iter.Seq2[K, R], options ...Option) (groups iter.Seq2[K, Pair[Values[L], Values[R]]], failure func() error) {
	return lazily(ctx, shuffle.Cogroup, options, typesOfBoth[K, L, R](), func(j *job, yield func(K, Pair[Values[L], Values[R]]) bool) error {
		l, r := addInput[K, L](j), addInput[K, R](j)
		l.read(left)
		r.read(right)
		return eachGroup(j, l.key, func(key K, at visit) bool {
			return yield(key, Pair[Values[L], Values[R]]{Values[L]{at, 0, l.value}, Values[R]{at, 1, r.value}})
		})
	})
}

// Values are those of one key in one input, in no order. They may be more than
// fit in memory, so they can be read only until the loop moves to the next key;
// after that their methods panic. The values themselves are yours to keep.
type Values[V any] struct {
	at    visit
	input int
	field *field[V]
}

// Len is the number of values.
func (v Values[V]) Len() int64 { return v.at.group().Len(v.input) }

// All yields the values, from the first on each pass. Passes may nest. If the job
// fails during one, it ends early, and so does the loop over keys.
func (v Values[V]) All() iter.Seq[V] {
	return func(yield func(V) bool) { v.each(yield) }
}

func (v Values[V]) each(yield func(V) bool) {
	const checkEvery = 1 << 10
	n := 0
	for data := range v.at.group().Values(v.input) {
		value, err := v.field.decode(data)
		if n++; n%checkEvery == 0 && err == nil {
			err = context.Cause(v.at.ctx)
		}
		if err != nil {
			v.at.err = err
			return
		}
		if !yield(value) {
			return
		}
		v.at.group() // a pull iterator can be resumed after its group has gone
	}
}

// A cursor is the group that the caller's loop is at, and how many it has passed.
type cursor struct {
	ctx     context.Context
	current *group.Group
	passed  int64
	err     error
}

// A visit is one position of a cursor. It is valid until the cursor moves on.
type visit struct {
	*cursor
	place int64
}

func (v visit) group() *group.Group {
	if v.cursor == nil || v.place != v.passed {
		panic("shufflebench: a key's Values were used after the loop had left that key")
	}
	return v.current
}

func eachGroup[K any](j *job, keys *field[K], yield func(K, visit) bool) (err error) {
	pool := memory.NewPool(j.bufferMemory(), memory.Static, 1)
	scratch := vfs.NewScratch(vfs.OS{}, j.dir, 1)
	c := &cursor{ctx: j.ctx}
	defer func() {
		c.passed++
		if closeErr := cmp.Or(scratch.Close(), pool.Close()); closeErr != nil && (err == nil || errors.Is(err, errBreak)) {
			err = closeErr
		}
	}()

	each := func(g *group.Group) error {
		key, err := keys.decode(g.Key)
		if err != nil {
			return err
		}
		c.current = g
		more := yield(key, visit{c, c.passed})
		c.passed++
		if !more && c.err == nil {
			return errBreak
		}
		return c.err
	}
	env, mem := &shuffle.Env{Scratch: scratch, Counters: new(shuffle.Counters)}, pool.Task(j.ctx)
	var grouper *group.Grouper
	if j.op == shuffle.Cogroup {
		grouper = group.NewCogrouper(j.ctx, env, mem, 2, each)
	} else {
		grouper = group.New(j.ctx, env, mem, each)
	}
	if err := j.drain(func(b shuffle.Batch) error { return grouper.Write(0, b) }); err != nil {
		return err
	}
	return grouper.Flush()
}
