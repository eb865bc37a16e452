package engine

import (
	"context"

	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/timeline"
)

// A job's timeline holds at most so many tasks, and so many steps in them.
const timelineTasks, timelineSteps = 1 << 17, 1 << 17

// A recording is a worker that keeps a timeline.
type recording struct {
	Worker
	recorder *timeline.Recorder
}

// recorded returns the worker itself unless its job asks for a timeline.
func recorded(w *worker) Worker {
	if w.invalid != nil || !w.cfg.Timeline {
		return w
	}
	return recording{w, timeline.NewRecorder(timeline.Limits{
		Tasks: timelineTasks / w.cfg.Executors, Steps: timelineSteps / w.cfg.Executors,
		StepsPerTask: max(timelineSteps/(w.job.Maps+w.cfg.Reducers), 1),
	})}
}

func (r recording) Start(ctx context.Context, launch Launch) error {
	return r.Worker.Start(r.recorder.InBackground(ctx), launch)
}

func (r recording) Map(ctx context.Context, task shuffle.MapTask) (status shuffle.MapStatus, err error) {
	id := timeline.Task{Number: task.Map, Attempt: task.Attempt, Slot: task.Slot}
	err = r.recorder.Run(ctx, timeline.Map, id, func(ctx context.Context) error {
		status, err = r.Worker.Map(ctx, task)
		timeline.Of(ctx).Add(status.Blocks.Bytes(), int(status.Records))
		return err
	})
	return status, err
}

func (r recording) Reduce(ctx context.Context, task shuffle.ReduceTask) (result Reduced, err error) {
	id := timeline.Task{Number: task.Index, Attempt: task.Attempt, Slot: task.Slot}
	err = r.recorder.Run(ctx, timeline.Reduce, id, func(ctx context.Context) error {
		result, err = r.Worker.Reduce(ctx, task)
		for _, records := range result.Received {
			timeline.Of(ctx).Add(0, int(records))
		}
		return err
	})
	return result, err
}

func (r recording) Close() (Counts, error) {
	counts, err := r.Worker.Close()
	counts.Timeline = r.recorder.Log()
	return counts, err
}
