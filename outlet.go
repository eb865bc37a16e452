package shufflebench

import (
	"context"
	"sync"

	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/engine"
)

// A stream is copies of output batches, so the caller never sees the engine's memory.
type stream chan shuffle.Batch

// An outlet carries batches from the reduce tasks to the caller's goroutine. If
// order matters each task has a stream of its own, and otherwise they share one.
type outlet struct {
	ctx       context.Context
	batchSize int
	depth     int // of a stream
	streams   chan stream
	shared    stream
	spare     chan []byte

	// writing also ends when a task aborts, since others may be waiting for it.
	writing context.Context
	abort   context.CancelFunc

	mu    sync.Mutex
	turns map[int]chan struct{} // closed when that task may add its stream
}

func newOutlet(j *job, ordered bool) *outlet {
	// Each slot's stream may be filling, behind as many that are finished.
	streams := 2*j.slots + 1
	o := &outlet{ctx: j.ctx, batchSize: j.batchSize(), streams: make(chan stream, j.slots), turns: map[int]chan struct{}{}}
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

func (o *outlet) turn(task int) chan struct{} {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.turns[task] == nil {
		o.turns[task] = make(chan struct{})
	}
	return o.turns[task]
}

func (o *outlet) Open(task shuffle.ReduceTask) (engine.Attempt, error) {
	if o.shared != nil {
		return &tributary{outlet: o, stream: o.shared}, nil
	}
	own := make(stream, o.depth)
	if _, _, err := receive(o.writing, o.turn(task.Index)); err != nil {
		return nil, err
	}
	if err := send(o.writing, o.streams, own); err != nil {
		return nil, err
	}
	close(o.turn(task.Index + 1))
	return &tributary{outlet: o, stream: own}, nil
}

// close says that the job has succeeded.
func (o *outlet) close() {
	if o.shared != nil {
		close(o.shared)
	}
	close(o.streams)
}

func (o *outlet) drain(consume func(shuffle.Batch) error) error {
	for {
		s, ok, err := receive(o.ctx, o.streams)
		if !ok {
			return err
		}
		for {
			b, ok, err := receive(o.ctx, s)
			if err != nil {
				return err
			}
			if !ok {
				break
			}
			if err := consume(b); err != nil {
				return err
			}
			if cap(b.Data) == o.batchSize && len(o.spare) < cap(o.spare) {
				o.spare <- b.Data
			}
		}
	}
}

// A tributary is the output of one reduce task.
type tributary struct {
	*outlet
	stream  stream
	filling shuffle.Batch
}

func (t *tributary) Write(_ int, b shuffle.Batch) error {
	for b.Len > 0 {
		head, tail := b.Cut(cap(t.filling.Data) - len(t.filling.Data))
		if head.Len == 0 {
			if err := t.flush(); err != nil {
				return err
			}
			head, tail = b.CutSome(t.batchSize)
			t.filling = shuffle.Batch{Layout: b.Layout, Data: t.buffer(len(head.Data))}
		}
		t.filling.Data, t.filling.Len = append(t.filling.Data, head.Data...), t.filling.Len+head.Len
		b = tail
	}
	return nil
}

func (o *outlet) buffer(size int) []byte {
	if size <= o.batchSize {
		select {
		case buf := <-o.spare:
			return buf[:0]
		default:
		}
	}
	return make([]byte, 0, max(size, o.batchSize))
}

func (t *tributary) flush() error {
	if t.filling.Len == 0 {
		return nil
	}
	return send(t.writing, t.stream, t.filling)
}

func (t *tributary) Commit() ([]byte, error) {
	err := t.flush()
	if err == nil && t.stream != t.shared {
		close(t.stream)
	}
	return nil, err
}

func (t *tributary) Abort() { t.abort() }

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
