package tuned

import (
	"encoding/binary"
	"fmt"

	"github.com/shufflebench/shufflebench/shuffle"
)

// minSliceSize is the least input that is worth a task of its own.
const minSliceSize = 256 << 10

// An assignment is what one reduce task reads. It travels as the task's Note.
type assignment struct {
	bucket int
	// The bucket's blocks from slicedInput are divided among a number of tasks,
	// and this one reads one slice of them. It reads all of a join's other input.
	slicedInput, slice, slices int
}

func (a assignment) note() (note []byte) {
	for _, n := range [...]int{a.bucket, a.slicedInput, a.slice, a.slices} {
		note = binary.LittleEndian.AppendUint32(note, uint32(n))
	}
	return note
}

func parseNote(note []byte) (assignment, error) {
	var n [4]uint32
	if _, err := binary.Decode(note, binary.LittleEndian, n[:]); err != nil {
		return assignment{}, fmt.Errorf("the task is not from tuned's plan: %w", err)
	}
	return assignment{int(n[0]), int(n[1]), int(n[2]), int(n[3])}, nil
}

// plan makes a task of each bucket that has records. If the operator does not
// need all of a key's records in one place, a large bucket becomes several tasks,
// each of which reads the blocks of some of the maps.
func plan(job *shuffle.Job, statuses []shuffle.MapStatus) []shuffle.ReduceTask {
	g := newBucketing(job)
	type load struct {
		bytes  [2]int64 // by input
		blocks [2]int
	}
	loads := make([]load, g.count)
	var total int64
	for _, s := range statuses {
		for b := range s.Blocks.All() {
			loads[b.Number].bytes[s.Input] += b.Size
			loads[b.Number].blocks[s.Input]++
			total += b.Size
		}
	}

	divisible := job.Cores > 1 && (job.Op == shuffle.Repartition || job.Op == shuffle.Join)
	sliceSize := max(total/int64(4*job.Cores), minSliceSize)
	var tasks []shuffle.ReduceTask
	for bucket, l := range loads {
		large := largerInput(l.bytes)
		if l.bytes[large] == 0 {
			continue
		}
		task, a := shuffle.ReduceTask{Executor: shuffle.AnyExecutor}, assignment{bucket: bucket, slicedInput: large, slices: 1}
		task.First, task.Last = g.partitions(bucket, job.Reducers())
		if job.Overlap {
			task.Executor = job.Home(bucket)
		}
		if divisible {
			a.slices = min(int((l.bytes[large]-1)/sliceSize)+1, l.blocks[large])
		}
		task.Cost = l.bytes[large]/int64(a.slices) + l.bytes[1-large]
		for a.slice = range a.slices {
			task.Note = a.note()
			tasks = append(tasks, task)
		}
	}
	return tasks
}

// largerInput is the input that is sliced among tasks, and that a join streams.
func largerInput(bytes [2]int64) int {
	if bytes[1] > bytes[0] {
		return 1
	}
	return 0
}
