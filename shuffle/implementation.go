package shuffle

import (
	"context"

	"github.com/shufflebench/shufflebench/shuffle/memory"
)

// An Implementation is one shuffle design.
type Implementation struct {
	Name string
	// Summary is one line for `bench list`.
	Summary string
	// Start makes the implementation's state on one executor. The context lasts
	// as long as the job. Peers may be dialled once the first task has started.
	Start func(ctx context.Context, env *Env, job *Job) (Executor, error)

	// Plan divides the reduce work, given every map's status. It lists tasks in the
	// order of their output. If nil, each partition is one task, on its [Job.Home].
	Plan func(job *Job, statuses []MapStatus) []ReduceTask
	// Spills promises to finish any job within the budget. A benchmark then reports
	// running out of memory as a failure, and not as a result.
	Spills bool
	// Joins says that the executors handle [Join] themselves.
	Joins bool
	// Overlaps is the default of [Settings.Overlap].
	Overlaps bool
}

// An Executor runs tasks, as many at once as it has slots. Its state outlives
// them. Each task brings a grant of memory, which is closed when it returns.
type Executor interface {
	// Map stores the split's records as blocks. After an error, none of the
	// attempt's blocks may be visible.
	Map(ctx context.Context, task MapTask, mem *memory.Grant, split Split) (MapStatus, error)
	// Reduce writes the task's output. It returns how many records reached each
	// of the task's partitions, from First on.
	Reduce(ctx context.Context, task ReduceTask, mem *memory.Grant, out Sink) (received []int64, err error)
	// Close stops the executor's goroutines, after its last task has returned.
	// The engine then removes its files and frees its memory.
	Close() error
}

// A MapTask is one attempt at one split.
type MapTask struct {
	// Map counts from 0 through the splits of all inputs.
	Map     int
	Attempt int
	// Input indexes [Job.Layouts].
	Input int
	// Slot is the task's slot in its executor, from 0; no running task shares it.
	Slot int
}

// A MapStatus tells reducers where one map's blocks are, and how large.
type MapStatus struct {
	// The engine sets these. Records is how many the split gave.
	Map, Attempt, Input, Executor int
	Records                       int64

	// Sorted says that each block's records are in key order.
	Sorted bool
	// Blocks lists those that are not empty. They are numbered by partition,
	// unless the implementation has a Plan and a numbering of its own.
	Blocks Index
}

// AnyExecutor lets a reduce task run in the first free slot of any executor.
const AnyExecutor = -1

// A ReduceTask is one attempt at a range of partitions, or at a piece of one.
type ReduceTask struct {
	// First and Last bound the partitions, both included.
	First, Last int
	// Executor is where the task must run, or AnyExecutor.
	Executor int
	// Cost ranks tasks, so that the largest can start first.
	Cost int64
	// Note is for an implementation's Plan to tell its executors what the task
	// reads. The engine only passes it on. A map may be run again after other
	// tasks have committed, so the note must not depend on the sizes of blocks.
	Note []byte

	// The engine sets these. Index is the task's place in the plan.
	Index, Attempt, Slot int
}
