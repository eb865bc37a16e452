package timeline

import (
	"context"
	"errors"
	"slices"
	"testing"
)

func TestNothingIsAllocatedWhenOff(t *testing.T) {
	ctx := t.Context()
	if allocs := testing.AllocsPerRun(10, func() {
		track := Of(ctx)
		defer track.Begin(Spill).End()
		track.Add(1, 1)
	}); allocs != 0 {
		t.Errorf("%v allocations", allocs)
	}
}

func TestLimitsKeepTasksAndTheirTotals(t *testing.T) {
	r := NewRecorder(Limits{Tasks: 3, Steps: 3, StepsPerTask: 2})
	for number := range 4 {
		if err := r.Run(t.Context(), Reduce, Task{Number: number}, func(ctx context.Context) error {
			for range 10 {
				step := Of(ctx).Begin(Fetch)
				Of(ctx).Add(7, 1)
				step.End()
			}
			return nil
		}); err != nil {
			t.Fatal(err)
		}
	}
	log := r.Log()
	var omitted []int
	for _, s := range log.Spans {
		if s.Kind == Reduce && s.Bytes == 70 {
			omitted = append(omitted, s.Omitted)
		}
	}
	if !slices.Equal(omitted, []int{8, 9, 10}) || len(log.Spans) != 6 || log.Omitted != 44-6 {
		t.Errorf("got %+v", log)
	}
}

func TestATaskClosesItsSteps(t *testing.T) {
	r, failure := NewRecorder(Limits{9, 9, 9}), errors.New("disk full")
	var track *Track
	err := r.Run(t.Context(), Map, Task{}, func(ctx context.Context) error {
		track = Of(ctx)
		track.Begin(Merge)
		track.Begin(Merge).End()
		track.Add(5, 0)
		return failure
	})
	track.Begin(Spill).End()
	s := r.Log().Spans
	if !errors.Is(err, failure) || len(s) != 2 || !s[0].Failed || s[1].Bytes != 5 || s[1].End != s[0].End {
		t.Errorf("got %+v, %v", s, err)
	}
}
