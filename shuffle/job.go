package shuffle

import "context"

// A Job is what each executor is told of a shuffle. It must not be changed.
// Apart from a Combiner's functions, it can cross a process boundary.
type Job struct {
	Settings
	Op Op
	// Layouts has one entry, or two, with equal key widths, for a Join.
	Layouts      []Layout
	Partitioning Partitioning
	Combiner     Combiner
	// Bytes estimates the size of all input; 0 is unknown.
	Bytes int64
	// Ordered says that a consumer takes the tasks' output one after another,
	// so that a plan may gain nothing by running them in another order.
	Ordered bool
}

// Reducers is the number of partitions.
func (j *Job) Reducers() int { return j.Partitioning.Reducers }

// Home is the executor that reduces a partition, unless a plan says otherwise.
func (j *Job) Home(partition int) int { return partition % j.Executors }

// An Input is a list of splits whose records have one layout.
type Input struct {
	Layout Layout
	Splits []Split
	// Bytes estimates the encoded size of all records; 0 is unknown.
	Bytes int64
}

// A Split is the input of one map task.
type Split interface {
	// Read passes every record to emit, and stops at emit's first error. It may
	// be called again, and then gives the same records, in any order.
	Read(ctx context.Context, emit func(Batch) error) error
}

// A KeySampler is a Split that can sample its keys without being read in full.
type KeySampler interface {
	// Sample returns about n keys, spread over the split, and an estimate of how
	// many records the split holds. The caller owns the keys.
	Sample(ctx context.Context, n int) (keys [][]byte, records int64, err error)
}

// Batches is a Split held in memory.
type Batches []Batch

// Read implements [Split].
func (s Batches) Read(_ context.Context, emit func(Batch) error) error {
	for _, b := range s {
		if err := emit(b); err != nil {
			return err
		}
	}
	return nil
}

// A Sink takes the output of one attempt at a reduce task, from one goroutine.
type Sink interface {
	// Write takes records of one partition. A task's partitions come in
	// ascending order.
	Write(partition int, b Batch) error
}
