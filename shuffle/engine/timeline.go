package engine

import (
	"context"

	"github.com/shufflebench/shufflebench/internal/message"
	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/timeline"
)

// A job's timeline holds at most this many tasks, and this many steps in them.
const timelineTasks, timelineSteps = 1 << 17, 1 << 17

// A recordingWorker is a worker that keeps a timeline.
type recordingWorker struct {
	message.Worker
	recorder *recorder
}

// withTimeline returns the worker itself unless its job asks for a timeline.
func withTimeline(w *worker) message.Worker {
	if w.invalid != nil || !w.cfg.Timeline {
		return w
	}
	return recordingWorker{w, newRecorder(spanLimits{
		tasks: timelineTasks / w.cfg.Executors, steps: timelineSteps / w.cfg.Executors,
		stepsPerTask: max(timelineSteps/(w.job.Maps+w.cfg.Reducers), 1),
	})}
}

func (r recordingWorker) Start(ctx context.Context, launch message.Launch) error {
	background := &track{recorder: r.recorder, task: timeline.Task{Slot: timeline.Background}, room: r.recorder.room.steps / 4}
	return r.Worker.Start(timeline.With(ctx, background), launch)
}

func (r recordingWorker) Map(ctx context.Context, task shuffle.MapTask) (status shuffle.MapStatus, err error) {
	id := timeline.Task{Number: task.Map, Attempt: task.Attempt, Slot: task.Slot}
	err = r.recorder.run(ctx, timeline.Map, id, func(ctx context.Context) error {
		status, err = r.Worker.Map(ctx, task)
		timeline.Of(ctx).Add(status.Blocks.Bytes(), int(status.Records))
		return err
	})
	return status, err
}

func (r recordingWorker) Reduce(ctx context.Context, task shuffle.ReduceTask) (result message.Reduced, err error) {
	id := timeline.Task{Number: task.Index, Attempt: task.Attempt, Slot: task.Slot}
	err = r.recorder.run(ctx, timeline.Reduce, id, func(ctx context.Context) error {
		result, err = r.Worker.Reduce(ctx, task)
		for _, records := range result.Received {
			timeline.Of(ctx).Add(0, int(records))
		}
		return err
	})
	return result, err
}

func (r recordingWorker) Close() (message.Counts, error) {
	counts, err := r.Worker.Close()
	r.recorder.mu.Lock()
	defer r.recorder.mu.Unlock()
	counts.Timeline = new(r.recorder.log)
	return counts, err
}
