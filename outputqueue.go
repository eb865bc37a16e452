package shufflebench

import (
	"context"
	"sync"

	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/engine"
)

// A stream is the output of one reduce task, or of all.
type stream chan outputBatch

// An outputBatch is a copy of some output. A record too large for a batch is not
// copied to the heap: the caller borrows the task's own memory.
type outputBatch struct {
	shuffle.Batch
	// loan is nil for a copy. The task sends on it twice. The caller receives once
	// before it reads the memory and once after, which lets the task go on.
	loan chan struct{}
}

// An outputQueue carries batches from the reduce tasks to the caller's goroutine. If
// order matters each task has a stream of its own, and otherwise they share one.
type outputQueue struct {
	ctx       context.Context
	batchSize int
	depth     int // batches that a stream holds
	streams   chan stream
	shared    stream
	spare     chan []byte

	// writing ends with ctx, or when a task aborts, since others may be waiting for that task.
	writing context.Context
	abort   context.CancelFunc

	throttle *throttle

	mu    sync.Mutex
	turns map[int]chan struct{} // closed when that task may add its stream
}

func newOutputQueue(j *job, ordered bool) *outputQueue {
	// The caller reads one stream, while each slot has one queued and one filling.
	streams := 2*j.slots + 1
	o := &outputQueue{ctx: j.ctx, batchSize: j.batchSize(), streams: make(chan stream, j.slots), throttle: j.throttle, turns: map[int]chan struct{}{}}
	o.depth = int(min(max(j.bufferMemory()/int64(streams*o.batchSize)-1, 1), 16))
	o.spare = make(chan []byte, streams*o.depth)
	o.writing, o.abort = context.WithCancel(j.ctx)
	close(o.turn(0))
	if !ordered {
		o.shared = make(stream, 2*j.slots)
		o.streams <- o.shared
	}
	return o
}

func (o *outputQueue) turn(task int) chan struct{} {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.turns[task] == nil {
		o.turns[task] = make(chan struct{})
	}
	return o.turns[task]
}

// Open implements [engine.Output].
func (o *outputQueue) Open(task shuffle.ReduceTask) (engine.Attempt, error) {
	if o.shared != nil {
		return &taskOutput{outputQueue: o, stream: o.shared}, o.throttle.enter(o.writing)
	}
	own := make(stream, o.depth)
	if _, _, err := receive(o.writing, o.turn(task.Index)); err != nil {
		return nil, err
	}
	// Tasks pass the throttle in order, so later ones cannot keep out the one that the caller needs.
	if err := o.throttle.enter(o.writing); err != nil {
		return nil, err
	}
	if err := send(o.writing, o.streams, own); err != nil {
		return nil, err
	}
	close(o.turn(task.Index + 1))
	return &taskOutput{outputQueue: o, stream: own}, nil
}

// close says that the job has succeeded.
func (o *outputQueue) close() {
	if o.shared != nil {
		close(o.shared)
	}
	close(o.streams)
}

func (o *outputQueue) drain(consume func(shuffle.Batch) error) error {
	for {
		s, ok, err := receive(o.ctx, o.streams)
		if !ok {
			return err
		}
		for {
			p, ok, _ := receive(o.ctx, s) // the outer loop returns the error
			if !ok {
				break
			}
			if err := o.deliver(p, consume); err != nil {
				return err
			}
		}
	}
}

func (o *outputQueue) deliver(p outputBatch, consume func(shuffle.Batch) error) error {
	if p.loan == nil {
		err := consume(p.Batch)
		if len(o.spare) < cap(o.spare) {
			o.spare <- p.Data
		}
		return err
	}
	select {
	case <-p.loan:
		defer func() { <-p.loan }()
		return consume(p.Batch)
	case <-o.ctx.Done():
		return context.Cause(o.ctx)
	}
}

// A taskOutput is the output of one reduce task.
type taskOutput struct {
	*outputQueue
	stream  stream
	filling shuffle.Batch
}

func (t *taskOutput) Write(_ int, b shuffle.Batch) error {
	for b.Len > 0 {
		head, tail := b.Cut(cap(t.filling.Data) - len(t.filling.Data))
		if head.Len == 0 {
			if err := t.flush(); err != nil {
				return err
			}
			if head, tail = b.CutSome(t.batchSize); len(head.Data) > t.batchSize {
				if err := t.lend(head); err != nil {
					return err
				}
				b = tail
				continue
			}
			t.filling = shuffle.Batch{Layout: b.Layout, Data: t.buffer()}
		}
		t.filling.Data, t.filling.Len = append(t.filling.Data, head.Data...), t.filling.Len+head.Len
		b = tail
	}
	return nil
}

func (o *outputQueue) buffer() []byte {
	select {
	case buf := <-o.spare:
		return buf[:0]
	default:
		return make([]byte, 0, o.batchSize)
	}
}

func (t *taskOutput) lend(b shuffle.Batch) error {
	loan := make(chan struct{})
	if err := send(t.writing, t.stream, outputBatch{b, loan}); err != nil {
		return err
	}
	if err := send(t.writing, loan, struct{}{}); err != nil {
		return err
	}
	loan <- struct{}{} // even a job that has failed must not free what the caller is reading
	return nil
}

func (t *taskOutput) flush() error {
	full := t.filling
	if t.filling = (shuffle.Batch{}); full.Len == 0 {
		return nil
	}
	return send(t.writing, t.stream, outputBatch{Batch: full})
}

func (t *taskOutput) Commit() ([]byte, error) {
	defer t.throttle.leave()
	err := t.flush()
	if err == nil && t.stream != t.shared {
		close(t.stream)
	}
	return nil, err
}

func (t *taskOutput) Abort() { t.abort() }

func send[T any](ctx context.Context, c chan<- T, v T) error {
	select {
	case c <- v:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// receive gives nothing more once the context has ended.
func receive[T any](ctx context.Context, c <-chan T) (v T, ok bool, err error) {
	select {
	case v, ok = <-c:
	case <-ctx.Done():
	}
	err = context.Cause(ctx)
	return v, ok && err == nil, err
}
