package group

import (
	"bytes"
	"cmp"
	"context"
	"fmt"

	"github.com/shufflebench/shufflebench/internal/spill"
	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/block"
	"github.com/shufflebench/shufflebench/shuffle/memory"
)

// spillFrames is how many frame buffers a spilled group needs: one for its
// writer, or enough for two nested readers.
const spillFrames = 3

// A Grouper calls a function once for each key of a stream in which equal keys
// are next to each other. After an error it can only be closed.
type Grouper struct {
	ctx   context.Context
	env   *shuffle.Env
	mem   *memory.Grant
	each  func(*Group) error
	group Group

	// The last group of a batch is open, since the next batch may add to it. Its
	// records are in held or, once they outgrow that, in spill.
	open  bool
	key   []byte
	held  shuffle.Batch
	spill *spill.Writer
}

// New returns a Grouper for the output of a Group, which has the one input 0. It
// uses env's Scratch and Counters. It takes about an eighth of mem's share at
// once, so make it before an aggregator takes the rest.
func New(ctx context.Context, env *shuffle.Env, mem *memory.Grant, each func(*Group) error) *Grouper {
	frameSize := int(min(max(mem.Share()/64, 1<<10), 64<<10))
	g := &Grouper{ctx: ctx, env: env, mem: mem, each: each, group: Group{counts: make([]int64, 1), mem: mem, frameSize: frameSize}}
	g.held.Data = mem.Force(4 * frameSize)[:0]
	mem.Charge(g.spillMemory())
	return g
}

// NewCogrouper is like New, for the output of a Cogroup of the given number of inputs.
func NewCogrouper(ctx context.Context, env *shuffle.Env, mem *memory.Grant, inputs int, each func(*Group) error) *Grouper {
	g := New(ctx, env, mem, each)
	g.group.counts, g.group.tagged = make([]int64, inputs), true
	return g
}

// spillMemory is charged to the task while no group has spilled, so that there
// is room for the buffers when one does.
func (g *Grouper) spillMemory() int64 { return int64(spillFrames * g.group.frameSize) }

// Write implements [shuffle.Sink].
func (g *Grouper) Write(partition int, b shuffle.Batch) error {
	if b.Len == 0 {
		return nil
	}
	keyAt, valueAt, _ := b.Layout.Span(b.Data)
	if !bytes.Equal(b.Data[keyAt:valueAt], g.key) {
		if err := g.Flush(); err != nil {
			return err
		}
	}
	g.group.Partition = partition
	for {
		key, run, err := g.nextRun(&b)
		switch {
		case err != nil:
		case b.Len == 0:
			return g.hold(key, run)
		case g.open:
			if err = g.hold(key, run); err == nil {
				err = g.Flush()
			}
		default:
			g.group.Key, g.group.records = key, run
			err = g.call()
		}
		if err != nil {
			return err
		}
	}
}

// nextRun cuts off the records that have the first one's key, and counts them.
func (g *Grouper) nextRun(b *shuffle.Batch) (key []byte, run shuffle.Batch, err error) {
	layout, data, counts := b.Layout, b.Data, g.group.counts
	keyAt, valueAt, end := layout.Span(data)
	key = data[keyAt:valueAt]
	variable, n := layout.Width() == 0, 0
	for {
		input := 0
		if g.group.tagged {
			if valueAt == end || int(data[valueAt]) >= len(counts) {
				return nil, run, fmt.Errorf("a value does not start with the number of one of %d inputs", len(counts))
			}
			input = int(data[valueAt])
		}
		counts[input]++
		if n, data = n+1, data[end:]; len(data) == 0 {
			break
		}
		if variable {
			keyAt, valueAt, end = layout.Span(data)
		}
		if !bytes.Equal(data[keyAt:valueAt], key) {
			break
		}
	}
	run = shuffle.Batch{Layout: layout, Data: b.Data[:len(b.Data)-len(data)], Len: n}
	b.Data, b.Len = data, b.Len-n
	return key, run, nil
}

// hold adds records to the open group.
func (g *Grouper) hold(key []byte, run shuffle.Batch) error {
	if !g.open {
		g.open, g.key, g.held.Layout = true, append(g.key[:0], key...), run.Layout
	}
	if g.spill == nil {
		if g.makeRoom(run) {
			g.held.Data, g.held.Len = append(g.held.Data, run.Data...), g.held.Len+run.Len
			return nil
		}
		g.mem.Charge(-g.spillMemory())
		var err error
		if g.spill, err = spill.NewWriter(g.env, shuffle.NoCompression, g.mem, g.group.frameSize); err != nil {
			g.mem.Charge(g.spillMemory())
			return err
		}
		if err := g.spill.Write(g.held); err != nil {
			return err
		}
	}
	return g.spill.Write(run)
}

// makeRoom grows the buffer to take run, if the budget has room to spare. A group's
// first record always gets room, since spilling it would need a buffer as large.
func (g *Grouper) makeRoom(run shuffle.Batch) bool {
	old, more := g.held.Data, len(run.Data)
	if len(old)+more <= cap(old) {
		return true
	}
	if g.held.Len+run.Len == 1 {
		g.mem.Free(old)
		g.held.Data = g.mem.Force(more)[:0]
		return true
	}
	size := max(2*cap(old), len(old)+more)
	if int64(size) > g.mem.Share()/4 {
		return false
	}
	larger := g.mem.TryAlloc(size)
	if larger == nil {
		return false
	}
	g.held.Data = larger[:copy(larger, old)]
	g.mem.Free(old)
	return true
}

// Flush ends the last group. Call it after the last Write.
func (g *Grouper) Flush() error {
	if !g.open {
		return nil
	}
	if g.spill != nil {
		if err := g.endSpill(); err != nil {
			return err
		}
	}
	g.group.Key, g.group.records = g.key, g.held
	err := g.call()
	g.open = false
	g.held.Reset()
	return cmp.Or(err, g.dropSpill())
}

func (g *Grouper) call() error {
	err := g.each(&g.group)
	clear(g.group.counts)
	if g.group.err != nil {
		return g.group.err
	}
	return err
}

func (g *Grouper) endSpill() error {
	defer spill.Begin(g.ctx, g.env).End()
	defer g.spill.Close()
	run, err := g.spill.EndRun(g.ctx)
	g.group.spilled = []block.Extent{run}
	return err
}

func (g *Grouper) dropSpill() error {
	w := g.spill
	if w == nil {
		return nil
	}
	g.spill, g.group.spilled = nil, nil
	w.Close()
	g.mem.Charge(g.spillMemory())
	return w.File.Remove()
}

// Close frees the buffers and the file, and drops a group that was not flushed.
// Call it once.
func (g *Grouper) Close() error {
	err := g.dropSpill()
	g.mem.Free(g.held.Data)
	g.mem.Charge(-g.spillMemory())
	return err
}
