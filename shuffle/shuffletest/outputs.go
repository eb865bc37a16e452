package shuffletest

import (
	"fmt"
	"sync"

	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/engine"
)

// An outputRecord is one record of a job's output.
type outputRecord struct {
	keyValue
	partition int
}

// A collector keeps a job's output. If ordered, it makes each task wait for
// those before it, as a consumer of a sort does.
type collector struct {
	ordered bool

	mu    sync.Mutex
	ended sync.Cond
	tasks map[int]*collected // those that have ended, by index
	turn  int                // the first task that has not ended
	// failed ends the waiting, since tasks after a failure may never start.
	failed bool
}

func newCollector(ordered bool) *collector {
	c := &collector{ordered: ordered, tasks: map[int]*collected{}}
	c.ended.L = &c.mu
	return c
}

func (c *collector) Open(task shuffle.ReduceTask) (engine.Attempt, error) {
	return &collected{collector: c, index: task.Index}, nil
}

func (c *collector) inOrder() (all []outputRecord) {
	for i := range c.turn {
		all = append(all, c.tasks[i].records...)
	}
	return all
}

// A collected is the output of one attempt.
type collected struct {
	*collector
	index   int
	records []outputRecord
}

func (a *collected) Write(partition int, b shuffle.Batch) (err error) {
	defer func() {
		if recover() != nil {
			err = fmt.Errorf("a batch of %d bytes ends within a record", len(b.Data))
		}
	}()
	before := len(a.records)
	for key, value := range b.All() {
		a.records = append(a.records, outputRecord{keyValue{string(key), string(value)}, partition})
	}
	if n := len(a.records) - before; n != b.Len {
		return fmt.Errorf("a batch holds %d records, but its Len is %d", n, b.Len)
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	for a.ordered && a.turn < a.index && !a.failed {
		a.ended.Wait()
	}
	return nil
}

func (a *collected) Commit() ([]byte, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.tasks[a.index] != nil {
		return nil, fmt.Errorf("two attempts at task %d were committed", a.index)
	}
	a.tasks[a.index] = a
	for a.tasks[a.turn] != nil {
		a.turn++
	}
	a.ended.Broadcast()
	return nil, nil
}

func (a *collected) Abort() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.failed = true
	a.ended.Broadcast()
}

// A discardingOutput calls a function with each batch, and keeps nothing.
type discardingOutput func(shuffle.Batch) error

var discard discardingOutput = func(shuffle.Batch) error { return nil }

func (o discardingOutput) Open(shuffle.ReduceTask) (engine.Attempt, error) { return o, nil }
func (o discardingOutput) Write(_ int, b shuffle.Batch) error              { return o(b) }
func (o discardingOutput) Commit() ([]byte, error)                         { return nil, nil }
func (o discardingOutput) Abort()                                          {}
