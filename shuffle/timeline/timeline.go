// Package timeline records what each task spends its time on.
//
// When a job asks for a timeline, each task's context carries a [Track]. Code that
// fetches, spills or merges gets it with [Of], and marks that work as a [Step]:
//
//	track := timeline.Of(ctx)
//	defer track.Begin(timeline.Spill).End()
//	track.Add(bytes, records)
//
// If the job did not ask, these calls do nothing. The result is a [Log] of [Span]s
// for each executor, in the job's metrics.
package timeline

import (
	"context"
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

// A Track is the open spans of one task, which form a stack.
type Track interface {
	// Begin opens a span inside those that are open. Directly inside a span of
	// the same kind, it opens none, and the work counts as part of that span.
	Begin(kind Kind) Step
	// Add counts bytes and records towards the innermost open span.
	Add(bytes int64, records int)
}

// A Step is a span that has begun.
type Step interface {
	// End closes the span, and any that are still open inside it. Call it once.
	End()
}

type trackKey struct{}

// With returns a context that carries a track. The engine calls it for each task.
func With(ctx context.Context, track Track) context.Context {
	return context.WithValue(ctx, trackKey{}, track)
}

// Of returns the context's track or, if it has none, one that records nothing.
func Of(ctx context.Context) Track {
	if track, ok := ctx.Value(trackKey{}).(Track); ok {
		return track
	}
	return off{}
}

type off struct{}

func (off) Begin(Kind) Step { return off{} }
func (off) Add(int64, int)  {}
func (off) End()            {}
