package shufflebench

import (
	"bytes"
	"context"
	"errors"
	"sync/atomic"

	"github.com/shufflebench/shufflebench/shuffle"
)

const (
	// maxMaps is as many map tasks as one iterator can keep busy.
	maxMaps = 8
	// The engine starts when the queue holds this much or the input ends, so the size
	// of a smaller job is known. A sort queues more, since it samples its ranges from it.
	queueBytes, sortQueueBytes = 1 << 20, 4 << 20
)

// An inputQueue carries batches from the caller's goroutine to the map tasks, which
// return the buffers to be filled again. The caller writes through an inputWriter for
// each input, and each task reads through a queueSplit.
type inputQueue struct {
	writers   []*inputWriter
	batchSize int
	limit     int // on lent
	lent      int // bytes of buffers that have not come back
	returned  chan []byte
}

// An inputWriter collects one input's records into batches, and queues them.
type inputWriter struct {
	job     *job
	filling shuffle.Batch
	queue   chan shuffle.Batch
	// head is what was queued before the engine started. It can be measured and
	// sampled until the first map task runs.
	head []shuffle.Batch
}

func newInputQueue(s settings, op shuffle.Op) *inputQueue {
	q := &inputQueue{batchSize: s.batchSize(), limit: queueBytes}
	if op == shuffle.Sort {
		q.limit = sortQueueBytes
	}
	q.limit = int(min(int64(q.limit), s.bufferMemory()))
	// No channel is ever full: only waiting for a buffer holds the caller up.
	q.returned = make(chan []byte, q.limit/q.batchSize+1)
	return q
}

func (q *inputQueue) add(j *job, layout shuffle.Layout) *inputWriter {
	w := &inputWriter{job: j, filling: shuffle.Batch{Layout: layout}, queue: make(chan shuffle.Batch, cap(q.returned))}
	q.writers = append(q.writers, w)
	return w
}

// makeRoom queues the batch being filled, and starts one that holds at least size
// bytes. It reports false if the job has failed.
func (w *inputWriter) makeRoom(size int) bool {
	j, q := w.job, w.job.input
	w.send()
	j.throttle.largest = max(j.throttle.largest, size)
	var buf []byte
	if q.lent >= q.limit {
		j.start(false)
		buf = q.reclaim(j.ctx, q.limit-1)
	}
	if size = max(size, q.batchSize); cap(buf) < size || cap(buf) > 2*size {
		buf = make([]byte, size)
	}
	if j.ctx.Err() != nil {
		return false
	}
	// A task on another core read the buffer last. Clearing it moves its cache lines
	// to this core in one sweep, which is far faster than a miss at each record.
	clear(buf[:cap(buf)])
	w.filling.Data = buf[:0]
	return true
}

// reclaim takes buffers back until at most so many bytes are lent, or the context
// ends. It returns the last, and drops the others.
func (q *inputQueue) reclaim(ctx context.Context, most int) (buf []byte) {
	for q.lent > most && ctx.Err() == nil {
		buf, _, _ = receive(ctx, q.returned)
		q.lent -= cap(buf)
	}
	return buf
}

func (w *inputWriter) send() {
	b := w.filling
	w.filling.Data, w.filling.Len = nil, 0
	if b.Len == 0 {
		return
	}
	if w.job.ended == nil {
		w.head = append(w.head, b)
	}
	w.job.input.lent += cap(b.Data)
	w.queue <- b
}

// end says that the input is complete, unless the job has failed.
func (w *inputWriter) end() {
	if w.job.ctx.Err() == nil {
		w.send()
		close(w.queue)
	}
}

// inputs returns the engine's view of the queue, and its estimate of the bytes of
// all input; 0 is unknown. Hint is the caller's estimate of the records.
func (q *inputQueue) inputs(complete bool, hint int64, slots int) (inputs []shuffle.Input, size int64) {
	var records int64
	for _, w := range q.writers {
		for _, b := range w.head {
			size, records = size+int64(len(b.Data)), records+int64(b.Len)
		}
	}
	maps := min(slots, maxMaps)
	switch {
	case complete:
		maps, size = min(maps, int(size)/q.batchSize+1), size+1 // an empty input is known too
	case hint > records:
		size = int64(min(float64(size)/float64(records)*float64(hint), 1<<60))
	default:
		size = 0
	}
	for _, w := range q.writers {
		// Only the sum of the sizes matters.
		input := shuffle.Input{Layout: w.filling.Layout, Bytes: (size + int64(len(q.writers)) - 1) / int64(len(q.writers))}
		for i := range maps {
			input.Splits = append(input.Splits, &queueSplit{queue: w.queue, returned: q.returned, head: w.head, index: i, count: maps})
		}
		inputs, w.head = append(inputs, input), nil
	}
	return inputs, size
}

// A queueSplit is one map task's split. All of an input's splits read the same
// channel, so each batch goes to whichever task is free.
type queueSplit struct {
	queue        <-chan shuffle.Batch
	returned     chan<- []byte
	head         []shuffle.Batch
	index, count int // among the input's splits
	used         atomic.Bool
}

func (s *queueSplit) Read(ctx context.Context, emit func(shuffle.Batch) error) error {
	if s.used.Swap(true) {
		return errors.New("an iterator's records cannot be read twice")
	}
	s.head = nil
	for {
		b, ok, err := receive(ctx, s.queue)
		if !ok {
			return err
		}
		if err := emit(b); err != nil {
			return err
		}
		s.returned <- b.Data
	}
}

// Sample takes evenly spaced keys from the head of the input. Each split starts at
// another offset, so that no record is sampled twice.
func (s *queueSplit) Sample(_ context.Context, n int) (keys [][]byte, records int64, err error) {
	for _, b := range s.head {
		records += int64(b.Len)
	}
	stride := max(int(records)/n, s.count)
	skip := s.index * stride / s.count
	for _, b := range s.head {
		for key := range b.All() {
			if skip--; skip < 0 {
				keys, skip = append(keys, bytes.Clone(key)), stride-1
			}
		}
	}
	return keys, records, nil
}
