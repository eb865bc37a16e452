package spool

import (
	"context"
	"io"

	"github.com/shufflebench/shufflebench/shuffle"
)

const queueMemory = 1 << 20

// A Queue holds bytes in memory, and in its file once they are many.
type Queue struct {
	list List
	tail []byte
}

// Queue returns an empty queue.
func (f *File) Queue() *Queue { return &Queue{list: List{File: f}} }

// Write implements [io.Writer].
func (q *Queue) Write(p []byte) (int, error) {
	if q.tail = append(q.tail, p...); len(q.tail) < queueMemory {
		return len(p), nil
	}
	extent, err := q.list.File.Put(shuffle.Batch{Data: q.tail})
	q.list.Extents, q.tail = append(q.list.Extents, extent), q.tail[:0]
	return len(p), err
}

// WriteTo empties the queue into w.
func (q *Queue) WriteTo(w io.Writer) (total int64, err error) {
	write := func(b shuffle.Batch) error {
		n, err := w.Write(b.Data)
		total += int64(n)
		return err
	}
	if err = q.list.Read(context.Background(), write); err == nil {
		err = write(shuffle.Batch{Data: q.tail})
	}
	q.list.Extents, q.tail = q.list.Extents[:0], q.tail[:0]
	return total, err
}
