package group

import (
	"bytes"
	"cmp"
	"fmt"

	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/memory"
	"github.com/shufflebench/shufflebench/shuffle/vfs"
)

// Resources are what a Grouper may use.
type Resources struct {
	// Memory gives about an eighth of its share when the Grouper is made, so make
	// it before an aggregator takes the rest.
	Memory  *memory.Grant
	Scratch *vfs.Scratch
	// Counters gets the spills.
	Counters *shuffle.Counters
}

// frameSize is the unit of a Grouper's buffers.
func (r Resources) frameSize() int { return int(min(max(r.Memory.Share()/64, 1<<10), 64<<10)) }

// spillFrames covers the buffers of a spill: its writer's, or two nested readers'.
const spillFrames = 3

// A Grouper calls a function once for each key of a stream in which equal keys
// are next to each other. After an error it can only be closed.
type Grouper struct {
	res   Resources
	frame int
	each  func(*Group) error
	group Group

	// The last group of a batch is open, since the next batch may add to it.
	open bool
	key  []byte
	held shuffle.Batch
}

// New returns a Grouper for the output of a Group, which has the one input 0.
func New(res Resources, each func(*Group) error) *Grouper {
	g := &Grouper{res: res, frame: res.frameSize(), each: each}
	g.group.counts = make([]int64, 1)
	g.held.Data = res.Memory.Force(4 * g.frame)[:0]
	res.Memory.Charge(int64(spillFrames * g.frame))
	return g
}

// NewCogrouper returns a Grouper for the output of a Cogroup of so many inputs.
func NewCogrouper(res Resources, inputs int, each func(*Group) error) *Grouper {
	g := New(res, each)
	g.group.counts, g.group.tagged = make([]int64, inputs), true
	return g
}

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
	if g.group.spill == nil {
		if g.makeRoom(run) {
			g.held.Data, g.held.Len = append(g.held.Data, run.Data...), g.held.Len+run.Len
			return nil
		}
		var err error
		if g.group.spill, err = newSpill(g.res, run.Layout, g.frame); err != nil {
			return err
		}
		if err := g.group.spill.writer.Write(g.held); err != nil {
			return err
		}
	}
	return g.group.spill.writer.Write(run)
}

// makeRoom grows the buffer if the budget has room to spare, or for one record,
// which a spill would have to hold as well.
func (g *Grouper) makeRoom(run shuffle.Batch) bool {
	old, more := g.held.Data, len(run.Data)
	if len(old)+more <= cap(old) {
		return true
	}
	if g.held.Len+run.Len == 1 {
		g.res.Memory.Free(old)
		g.held.Data = g.res.Memory.Force(more)[:0]
		return true
	}
	size := max(2*cap(old), len(old)+more)
	if int64(size) > g.res.Memory.Share()/4 {
		return false
	}
	larger := g.res.Memory.TryAlloc(size)
	if larger == nil {
		return false
	}
	g.held.Data = larger[:copy(larger, old)]
	g.res.Memory.Free(old)
	return true
}

// Flush ends the last group. Call it after the last Write.
func (g *Grouper) Flush() error {
	if !g.open {
		return nil
	}
	if g.group.spill != nil {
		if err := g.group.spill.finish(); err != nil {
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

func (g *Grouper) dropSpill() error {
	s := g.group.spill
	if s == nil {
		return nil
	}
	g.group.spill = nil
	return s.remove()
}

// Close frees the buffers and the file, and drops a group that was not flushed.
// Call it once.
func (g *Grouper) Close() error {
	err := g.dropSpill()
	g.res.Memory.Free(g.held.Data)
	g.res.Memory.Charge(-int64(spillFrames * g.frame))
	return err
}
