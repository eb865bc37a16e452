package engine

import (
	"context"
	"sync"
	"time"

	"github.com/shufflebench/shufflebench/shuffle/timeline"
)

// A job's timeline holds at most this many tasks, and this many steps in them.
const timelineTasks, timelineSteps = 1 << 17, 1 << 17

// spanLimits bound a recorder's memory. Steps never take the room of tasks.
type spanLimits struct{ tasks, steps, stepsPerTask int }

// A recorder keeps the timeline of one executor. Goroutines may share it. A nil one keeps nothing.
type recorder struct {
	mu   sync.Mutex
	room spanLimits
	log  timeline.Log
}

func newRecorder(limits spanLimits) *recorder {
	return &recorder{room: limits, log: timeline.Log{Origin: time.Now()}}
}

// background returns a context that carries the track of work outside tasks.
func (r *recorder) background(ctx context.Context) context.Context {
	if r == nil {
		return ctx
	}
	return timeline.With(ctx, &track{recorder: r, task: timeline.Task{Slot: timeline.Background}, room: r.room.steps / 4})
}

// begin opens a task's span, and returns a context that carries its track. Defer end with the task's error.
func (r *recorder) begin(ctx context.Context, kind timeline.Kind, task timeline.Task) (_ context.Context, end func(*error)) {
	if r == nil {
		return ctx, func(*error) {}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	t := &track{recorder: r, task: task}
	kept := r.room.tasks > 0
	if kept {
		r.room.tasks--
		t.room = r.room.stepsPerTask
	}
	t.push(kind, kept)
	return timeline.With(ctx, t), func(err *error) {
		r.mu.Lock()
		defer r.mu.Unlock()
		t.open[0].Failed, t.open[0].Omitted = *err != nil, t.omitted
		t.popTo(0)
		t.room = 0 // a goroutine that outlives the task must not add spans to the next one's slot
	}
}

func (r *recorder) logs() []*timeline.Log {
	if r == nil {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	return []*timeline.Log{new(r.log)}
}

// A track is a [timeline.Track] that writes to a recorder.
type track struct {
	recorder *recorder // its lock guards the rest
	task     timeline.Task
	room     int // for steps
	omitted  int
	open     []openSpan
}

type openSpan struct {
	timeline.Span
	at int // in the log, or -1 if it is omitted
}

// A step is a [timeline.Step] that ends by being called.
type step func()

func (s step) End() { s() }

func (t *track) Begin(kind timeline.Kind) timeline.Step {
	r := t.recorder
	r.mu.Lock()
	defer r.mu.Unlock()
	depth := len(t.open)
	if depth > 0 && t.open[depth-1].Kind == kind {
		return step(func() {})
	}
	kept := t.room > 0 && r.room.steps > 0
	if kept {
		t.room--
		r.room.steps--
	}
	t.push(kind, kept)
	return step(func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		t.popTo(depth)
	})
}

func (t *track) Add(bytes int64, records int) {
	t.recorder.mu.Lock()
	defer t.recorder.mu.Unlock()
	if n := len(t.open); n > 0 {
		t.open[n-1].Bytes += bytes
		t.open[n-1].Records += int64(records)
	}
}

func (t *track) push(kind timeline.Kind, kept bool) {
	log := &t.recorder.log
	span := openSpan{timeline.Span{Kind: kind, Task: t.task, Start: time.Since(log.Origin)}, -1}
	if kept {
		span.at, log.Spans = len(log.Spans), append(log.Spans, span.Span)
	} else {
		t.omitted++
		log.Omitted++
	}
	t.open = append(t.open, span)
}

func (t *track) popTo(depth int) {
	log := &t.recorder.log
	now := time.Since(log.Origin)
	for ; len(t.open) > depth; t.open = t.open[:len(t.open)-1] {
		span := &t.open[len(t.open)-1]
		if span.End = now; span.at >= 0 {
			log.Spans[span.at] = span.Span
		}
		if task := &t.open[0]; span.Kind == timeline.Fetch && task.Kind == timeline.Reduce {
			task.Bytes += span.Bytes
		}
	}
}
