package engine

import (
	"errors"
	"slices"
	"testing"

	"github.com/shufflebench/shufflebench/shuffle/timeline"
)

func TestLimitsKeepTasksAndTheirTotals(t *testing.T) {
	r := newRecorder(spanLimits{tasks: 3, steps: 3, stepsPerTask: 2})
	for number := range 4 {
		ctx, end := r.begin(t.Context(), timeline.Reduce, timeline.Task{Number: number})
		for range 10 {
			step := timeline.Of(ctx).Begin(timeline.Fetch)
			timeline.Of(ctx).Add(7, 1)
			step.End()
		}
		end(new(error))
	}
	log := r.log
	var omitted []int
	for _, s := range log.Spans {
		if s.Kind == timeline.Reduce && s.Bytes == 70 {
			omitted = append(omitted, s.Omitted)
		}
	}
	if !slices.Equal(omitted, []int{8, 9, 10}) || len(log.Spans) != 6 || log.Omitted != 44-6 {
		t.Errorf("got %+v", log)
	}
}

func TestATaskClosesItsSteps(t *testing.T) {
	r, failure := newRecorder(spanLimits{9, 9, 9}), errors.New("disk full")
	ctx, end := r.begin(t.Context(), timeline.Map, timeline.Task{})
	track, err := timeline.Of(ctx), failure
	track.Begin(timeline.Merge)
	track.Begin(timeline.Merge).End()
	track.Add(5, 0)
	end(&err)
	track.Begin(timeline.Spill).End()
	s := r.log.Spans
	if !errors.Is(err, failure) || len(s) != 2 || !s[0].Failed || s[1].Bytes != 5 || s[1].End != s[0].End {
		t.Errorf("got %+v, %v", s, err)
	}
}
