package shufflebench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"reflect"

	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/engine"
)

var (
	errNotRun = errors.New("the job has not run to its end: range over the result before you ask for its error")
	// errBreak unwinds a job whose caller left the loop.
	errBreak = errors.New("the caller stopped reading")
)

// A job is one run of an operator. The caller's goroutine fills the input queue
// and then empties the output queue, while the engine runs on other goroutines.
// Any error cancels the job: no more input is then read, and drain returns that error.
type job struct {
	settings
	ctx      context.Context
	cancel   context.CancelCauseFunc
	op       shuffle.Op
	combiner shuffle.Combiner
	input    *inputQueue
	output   *outputQueue
	throttle *throttle
	ended    chan struct{} // nil until the engine starts
}

// lazily returns an operator's iterator and failure function. Each range over the
// iterator calls run with a new job. The types are those of the inputs' keys and values.
func lazily[K, V any](ctx context.Context, op shuffle.Op, options []Option, types []reflect.Type, run func(j *job, yield func(K, V) bool) error) (iter.Seq2[K, V], func() error) {
	failure := errNotRun
	results := func(yield func(K, V) bool) {
		failure = errNotRun
		s, err := newSettings(options)
		if err = cmp.Or(err, s.checkCodecs(types)); err != nil {
			failure = err
			return
		}
		j := &job{settings: s, op: op, input: newInputQueue(s, op), throttle: new(throttle)}
		j.ctx, j.cancel = context.WithCancelCause(ctx)
		defer j.stop()
		if failure = run(j, yield); errors.Is(failure, errBreak) {
			failure = nil
		}
		// Callers test for ctx.Err(), which the context's cause need not wrap.
		if failure != nil && errors.Is(failure, context.Cause(ctx)) && !errors.Is(failure, ctx.Err()) {
			failure = fmt.Errorf("%w: %w", ctx.Err(), failure)
		}
	}
	return results, func() error { return failure }
}

func typesOf[K, V any]() []reflect.Type {
	return []reflect.Type{reflect.TypeFor[K](), reflect.TypeFor[V]()}
}

func typesOfBoth[K, L, R any]() []reflect.Type { return append(typesOf[K, L](), reflect.TypeFor[R]()) }

// start runs the engine, unless it is running. Complete says that all input has been
// queued, so that its size is known.
func (j *job) start(complete bool) {
	if j.ended != nil {
		return
	}
	inputs, bytes := j.input.inputs(complete, j.records, j.slots)
	cfg := j.config(bytes)
	cfg.Op, cfg.Combiner, cfg.Combine = j.op, j.combiner, j.op == shuffle.Combine
	// A group that spans batches must not be mixed with another task's output.
	cfg.Ordered = j.op == shuffle.Sort || j.op == shuffle.Group || j.op == shuffle.Cogroup
	j.ended, j.output = make(chan struct{}), newOutputQueue(j, cfg.Ordered)
	go func() {
		defer close(j.ended)
		if _, err := engine.Run(j.ctx, j.throttle.watch(j.impl), cfg, inputs, j.output); err != nil {
			j.cancel(err)
			return
		}
		j.output.close()
	}()
}

// drain passes the job's output to consume. Each batch is valid until it returns.
func (j *job) drain(consume func(shuffle.Batch) error) error {
	if err := context.Cause(j.ctx); err != nil {
		return err
	}
	j.start(true)
	j.input.reclaim(j.ctx, 0)
	return j.output.drain(consume)
}

// stop cancels the job, and returns when the engine has cleaned up.
func (j *job) stop() {
	j.cancel(nil)
	if j.ended != nil {
		<-j.ended
	}
}

// A schema is how the keys and values of one input are encoded, and where they go.
type schema[K, V any] struct {
	key    *field[K]
	value  *field[V]
	writer *inputWriter
}

// addInput declares the job's next input. Declare all before reading any.
func addInput[K, V any](j *job) schema[K, V] {
	keyRole := asKey
	if j.op == shuffle.Sort {
		keyRole = asSortKey
	}
	key, value := newField[K](j, keyRole), newField[V](j, asValue)
	layout := shuffle.Layout{Key: key.width, Value: value.width}
	if err := layout.Validate(); err != nil {
		j.cancel(err)
	}
	return schema[K, V]{key, value, j.input.add(j, layout)}
}
