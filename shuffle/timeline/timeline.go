// Package timeline records what each task spends its time on.
//
// When a job asks for a timeline, each executor has a [Recorder] and each task's
// context carries a [Track]. Code that fetches, spills or merges marks that:
//
//	track := timeline.Of(ctx)
//	defer track.Begin(timeline.Spill).End()
//	track.Add(bytes, records)
//
// Otherwise the track is nil, and these calls do nothing. A [Log] is the result.
package timeline

import (
	"context"
	"sync"
	"time"
)

// A Kind is what a span was spent on.
type Kind string

// Map and Reduce are whole tasks, and the others are steps in them.
const (
	Map    Kind = "map"
	Reduce Kind = "reduce"
	Fetch  Kind = "fetch"
	Spill  Kind = "spill"
	Merge  Kind = "merge"
)

// Background is the slot of an executor's work outside its tasks.
const Background = -1

// A Task names an attempt at a task, and the slot that it ran in.
type Task struct{ Number, Attempt, Slot int }

// A Span is a stretch of a slot's time. Two spans of one slot never overlap,
// unless one holds the other.
type Span struct {
	Kind Kind
	Task
	// Start and End count from the log's Origin.
	Start, End     time.Duration
	Bytes, Records int64
	// Omitted counts the steps of a task that there was no room for.
	Omitted int
	Failed  bool
}

// A Log is one executor's spans in the order in which they began. It is plain data.
type Log struct {
	Origin time.Time
	Spans  []Span
	// Omitted counts all the spans that there was no room for.
	Omitted int
}

// Limits bound a recorder's memory. Steps never take the room of tasks.
type Limits struct{ Tasks, Steps, StepsPerTask int }

// A Recorder keeps the spans of one executor. Goroutines may share it.
type Recorder struct {
	mu   sync.Mutex
	room Limits
	log  Log
}

// NewRecorder starts the clock.
func NewRecorder(limits Limits) *Recorder {
	return &Recorder{room: limits, log: Log{Origin: time.Now()}}
}

// Log returns the spans. Call it once all have ended.
func (r *Recorder) Log() *Log {
	r.mu.Lock()
	defer r.mu.Unlock()
	return new(r.log)
}

type trackKey struct{}

// Of returns the context's track, or nil if nothing is recorded.
func Of(ctx context.Context) *Track {
	track, _ := ctx.Value(trackKey{}).(*Track)
	return track
}

// InBackground returns a context whose steps belong to no task.
func (r *Recorder) InBackground(ctx context.Context) context.Context {
	r.mu.Lock()
	defer r.mu.Unlock()
	return context.WithValue(ctx, trackKey{}, &Track{recorder: r, task: Task{Slot: Background}, room: r.room.Steps / 4})
}

// Run records a call as a task. The call's context carries the task's track.
func (r *Recorder) Run(ctx context.Context, kind Kind, task Task, call func(context.Context) error) error {
	r.mu.Lock()
	t := &Track{recorder: r, task: task}
	kept := r.room.Tasks > 0
	if kept {
		r.room.Tasks--
		t.room = r.room.StepsPerTask
	}
	t.push(kind, kept)
	r.mu.Unlock()

	err := call(context.WithValue(ctx, trackKey{}, t))

	r.mu.Lock()
	defer r.mu.Unlock()
	t.open[0].Failed, t.open[0].Omitted = err != nil, t.omitted
	t.popTo(0)
	t.room = 0 // a goroutine that outlives the task must not draw on the next one's slot
	return err
}
