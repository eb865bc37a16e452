package engine

import (
	"slices"
	"time"

	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/timeline"
)

// Metrics are the times and counts of one job.
type Metrics struct {
	// Wall runs from before keys are sampled and the implementation is started,
	// until the executors are closed and their scratch files are gone. Map is the
	// part of it up to the end of the last map task, and Reduce the part from
	// there to the end of the last reduce task.
	Wall, Map, Reduce time.Duration
	// Counters is the sum over executors.
	shuffle.Counters
	// LargestBatch is the size of the largest that a split gave, and so bounds a record's.
	LargestBatch int64
	// Maps counts the splits of all inputs.
	Maps int
	// Retries counts the attempts at tasks beyond their first. The counters include the
	// work of attempts that failed or were lost, and Reduce includes the rerunning of maps.
	Retries int64
	// CrossingBytes is the size of the blocks whose reducer is on another executor.
	// It is 0 under an implementation's own Plan, which numbers blocks as it likes.
	CrossingBytes int64
	// Rows counts the records given to the Output.
	Rows int64
	// Received is how many records reached each partition.
	Received []int64
	// Skew is the largest of those over their mean, or 0 if there are none.
	Skew float64
	// Timelines has each executor's spans, if the job asked for them.
	Timelines []*timeline.Log
}

func skewOf(received []int64) float64 {
	return float64(slices.Max(received)) * float64(len(received)) / float64(max(sum(received), 1))
}

func sum[T int | int64](counts []T) (total T) {
	for _, n := range counts {
		total += n
	}
	return total
}
