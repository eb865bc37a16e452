package group

import (
	"context"

	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/memory"
)

// A Joiner turns the output of a Cogroup of two inputs into that of a Join.
type Joiner struct {
	grouper   *Grouper
	left      shuffle.Layout
	out       shuffle.Sink
	buf       []byte
	pending   shuffle.Batch // in buf, unless one record is larger
	partition int
}

// NewJoiner returns a Joiner that writes records of [shuffle.JoinLayout] to out.
// The layouts are those of the inputs, with the key width of the Cogroup.
func NewJoiner(ctx context.Context, env *shuffle.Env, mem *memory.Grant, left, right shuffle.Layout, out shuffle.Sink) *Joiner {
	j := &Joiner{left: left, out: out}
	j.grouper = NewCogrouper(ctx, env, mem, 2, j.join)
	j.buf = mem.Force(j.grouper.group.frameSize)[:0]
	j.pending = shuffle.Batch{Layout: shuffle.JoinLayout(left, right), Data: j.buf}
	return j
}

// Write implements [shuffle.Sink].
func (j *Joiner) Write(partition int, b shuffle.Batch) error { return j.grouper.Write(partition, b) }

// Flush writes the last records. Call it after the last Write.
func (j *Joiner) Flush() error {
	if err := j.grouper.Flush(); err != nil {
		return err
	}
	return j.emit()
}

// Close frees the buffers and the file. Call it once.
func (j *Joiner) Close() error {
	j.grouper.mem.Free(j.buf)
	return j.grouper.Close()
}

// join passes over the whole group once for each value of its smaller side,
// which reads fewer bytes than it writes.
func (j *Joiner) join(g *Group) error {
	outer := 0
	if g.Len(1) < g.Len(0) {
		outer = 1
	}
	if g.Len(outer) == 0 {
		return nil
	}
	if g.Partition != j.partition {
		if err := j.emit(); err != nil {
			return err
		}
		j.partition = g.Partition
	}
	var pair [2][]byte
	for pair[outer] = range g.Values(outer) {
		for pair[1-outer] = range g.Values(1 - outer) {
			if err := j.add(g.Key, pair[0], pair[1]); err != nil {
				return err
			}
		}
	}
	return nil
}

func (j *Joiner) add(key, left, right []byte) error {
	b, valueLen := &j.pending, shuffle.JoinedLen(j.left, len(left), len(right))
	if len(b.Data)+b.Layout.Size(len(key), valueLen) > cap(j.buf) {
		if err := j.emit(); err != nil {
			return err
		}
	}
	b.Data = append(b.Layout.AppendLengths(b.Data, len(key), valueLen), key...)
	b.Data = shuffle.AppendJoined(b.Data, j.left, left, right)
	b.Len++
	return nil
}

func (j *Joiner) emit() error {
	b := j.pending
	if b.Len == 0 {
		return nil
	}
	j.pending.Data, j.pending.Len = j.buf, 0
	return j.out.Write(j.partition, b)
}
