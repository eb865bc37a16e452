package engine

import (
	"context"
	"errors"
	"slices"

	"github.com/shufflebench/shufflebench/shuffle"
)

// A queuedTask is a task of a stage, by its number, and where it runs.
type queuedTask struct {
	task int
	// executor may be [shuffle.AnyExecutor] until the task is placed in a slot.
	executor, slot int
	rank           int // its place in the queue
}

// A scheduler runs the tasks of one stage, in the order in which they were
// added, as far as free slots allow.
type scheduler struct {
	// strict lets no task start before an earlier one, even if a slot then idles.
	strict bool
	limit  int // of tasks running at once

	free     [][]int        // slots by executor, the next one last
	pinned   [][]queuedTask // by executor
	anywhere []queuedTask
	added    int
	started  int
	turn     int // the executor that is asked first to take a task from anywhere
}

func newScheduler(cfg Config) *scheduler {
	s := &scheduler{limit: cfg.Cores, free: make([][]int, cfg.Executors), pinned: make([][]queuedTask, cfg.Executors)}
	for e := range s.free {
		for slot := cfg.slotsOf(e) - 1; slot >= 0; slot-- {
			s.free[e] = append(s.free[e], slot)
		}
	}
	return s
}

func (s *scheduler) add(t queuedTask) {
	queue := &s.anywhere
	if t.executor != shuffle.AnyExecutor {
		queue = &s.pinned[t.executor]
	}
	t.rank = s.added
	*queue = append(*queue, t)
	s.added++
}

// place takes the earliest task that a free slot can run.
func (s *scheduler) place() (t queuedTask, ok bool) {
	var best *[]queuedTask
	executor := 0
	for i := range s.free {
		e := (s.turn + i) % len(s.free)
		if len(s.free[e]) == 0 {
			continue
		}
		for _, queue := range [...]*[]queuedTask{&s.pinned[e], &s.anywhere} {
			if len(*queue) > 0 && (best == nil || (*queue)[0].rank < (*best)[0].rank) {
				best, executor = queue, e
			}
		}
	}
	if best == nil || s.strict && (*best)[0].rank != s.started {
		return queuedTask{}, false
	}
	last := len(s.free[executor]) - 1
	t, *best = (*best)[0], (*best)[1:]
	t.executor, t.slot = executor, s.free[executor][last]
	s.free[executor] = s.free[executor][:last]
	s.started, s.turn = s.started+1, executor+1
	return t, true
}

var (
	errGoexit    = errors.New("a task ended its goroutine")
	errPostponed = errors.New("the task must wait for another stage")
)

// run calls do for each task, and returns once none is running. It passes each
// task's error to fail, which must end the context. If a task returns errPostponed,
// run starts no more, and leaves that task queued with the rest for another call.
func (s *scheduler) run(ctx context.Context, fail func(error), do func(queuedTask) error) error {
	type outcome struct {
		queuedTask
		err error
	}
	ended := make(chan outcome, s.limit)
	paused := false
	for running := 0; ; running-- {
		for ; running < s.limit && !paused && ctx.Err() == nil; running++ {
			t, ok := s.place()
			if !ok {
				break
			}
			go func() {
				o := outcome{t, errGoexit}
				defer func() { ended <- o }()
				o.err = do(t)
			}()
		}
		if running == 0 {
			return context.Cause(ctx)
		}
		o := <-ended
		s.free[o.executor] = append(s.free[o.executor], o.slot)
		if errors.Is(o.err, errPostponed) {
			paused = true
			s.pinned[o.executor] = slices.Insert(s.pinned[o.executor], 0, o.queuedTask)
		} else if o.err != nil {
			fail(o.err)
		}
	}
}
