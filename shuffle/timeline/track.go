package timeline

import "time"

// A Track is the open spans of one task, which form a stack. It may be nil.
type Track struct {
	recorder *Recorder // its lock guards the rest
	task     Task
	room     int // for steps
	omitted  int
	open     []openSpan
}

type openSpan struct {
	Span
	at int // in the log, or -1 if it is omitted
}

// A Step is a span that has begun.
type Step struct {
	track *Track
	depth int
}

// Begin opens a span inside those that are open. Directly inside a span of its
// own kind, it is only a part of that one.
func (t *Track) Begin(kind Kind) Step {
	if t == nil {
		return Step{}
	}
	r := t.recorder
	r.mu.Lock()
	defer r.mu.Unlock()
	depth := len(t.open)
	if depth > 0 && t.open[depth-1].Kind == kind {
		return Step{}
	}
	kept := t.room > 0 && r.room.Steps > 0
	if kept {
		t.room--
		r.room.Steps--
	}
	t.push(kind, kept)
	return Step{t, depth}
}

// End closes the span, and any that are still open inside it. Call it once.
func (s Step) End() {
	if s.track == nil {
		return
	}
	s.track.recorder.mu.Lock()
	defer s.track.recorder.mu.Unlock()
	s.track.popTo(s.depth)
}

// Add counts bytes and records towards the innermost open span.
func (t *Track) Add(bytes int64, records int) {
	if t == nil {
		return
	}
	t.recorder.mu.Lock()
	defer t.recorder.mu.Unlock()
	if n := len(t.open); n > 0 {
		t.open[n-1].Bytes += bytes
		t.open[n-1].Records += int64(records)
	}
}

func (t *Track) push(kind Kind, kept bool) {
	log := &t.recorder.log
	span := openSpan{Span{Kind: kind, Task: t.task, Start: time.Since(log.Origin)}, -1}
	if kept {
		span.at, log.Spans = len(log.Spans), append(log.Spans, span.Span)
	} else {
		t.omitted++
		log.Omitted++
	}
	t.open = append(t.open, span)
}

func (t *Track) popTo(depth int) {
	log := &t.recorder.log
	now := time.Since(log.Origin)
	for ; len(t.open) > depth; t.open = t.open[:len(t.open)-1] {
		span := &t.open[len(t.open)-1]
		if span.End = now; span.at >= 0 {
			log.Spans[span.at] = span.Span
		}
		if task := &t.open[0]; span.Kind == Fetch && task.Kind == Reduce {
			task.Bytes += span.Bytes
		}
	}
}
