package dataset

import (
	"bufio"
	"context"
	"io"
	"maps"
	"slices"
	"sync"

	"github.com/shufflebench/shufflebench/internal/dataset/answer"
	"github.com/shufflebench/shufflebench/internal/dataset/tempfile"
	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/engine"
)

// An Emitter is an [engine.Output] that checks a job's output and prints it as
// JSON Lines. Rows wait in a temporary file until the job is done, so tasks may
// finish in any order or be retried, and a wrong output is never printed.
type Emitter struct {
	checker *answer.Checker
	data    *Dataset
	file    *tempfile.File

	mu    sync.Mutex
	tasks map[int]*tempfile.List // by place in the plan
}

// Emitter returns an output for a job with this many reducers, all of whose
// executors are in this process. The caller closes it.
func (d *Dataset) Emitter(reducers int) (*Emitter, error) {
	file, err := tempfile.Create(d.Dir)
	if err != nil {
		return nil, err
	}
	return &Emitter{checker: d.Checker(reducers), data: d, file: file, tasks: map[int]*tempfile.List{}}, nil
}

// Open implements [engine.Output].
func (e *Emitter) Open(task shuffle.ReduceTask) (engine.Attempt, error) {
	checked, err := e.checker.Open(task)
	return &emitAttempt{Attempt: checked, emitter: e, index: task.Index, rows: &tempfile.List{File: e.file}}, err
}

// Finish verifies the job's summaries, and then prints its rows in plan order.
func (e *Emitter) Finish(ctx context.Context, summaries [][]byte, out io.Writer) (rows int64, err error) {
	if rows, err = e.checker.Verify(summaries); err != nil {
		return rows, err
	}
	w := rowWriter{Dataset: e.data, out: bufio.NewWriterSize(out, 64<<10), spilled: tempfile.List{File: e.file}}
	for _, index := range slices.Sorted(maps.Keys(e.tasks)) {
		if err := e.tasks[index].Read(ctx, w.write); err != nil {
			return rows, err
		}
	}
	return rows, w.finish()
}

// Close frees the temporary file.
func (e *Emitter) Close() { e.file.Close() }

type emitAttempt struct {
	engine.Attempt
	emitter *Emitter
	index   int
	pending shuffle.Batch // gathers small batches, so that writes are few
	rows    *tempfile.List
}

func (a *emitAttempt) Write(partition int, b shuffle.Batch) error {
	const writeSize = 256 << 10
	if err := a.Attempt.Write(partition, b); err != nil {
		return err
	}
	for b.Len > 0 && len(b.Data) > 0 {
		if b.Layout != a.pending.Layout || len(a.pending.Data) >= writeSize {
			if err := a.flush(); err != nil {
				return err
			}
		}
		var head shuffle.Batch
		head, b = b.CutSome(writeSize)
		a.pending = shuffle.Batch{Layout: head.Layout, Data: append(a.pending.Data, head.Data...), Len: a.pending.Len + head.Len}
	}
	return nil
}

func (a *emitAttempt) flush() error {
	defer a.pending.Reset()
	return a.rows.Add(a.pending)
}

func (a *emitAttempt) Commit() ([]byte, error) {
	if err := a.flush(); err != nil {
		return nil, err
	}
	a.emitter.mu.Lock()
	defer a.emitter.mu.Unlock()
	a.emitter.tasks[a.index] = a.rows
	return a.Attempt.Commit()
}
