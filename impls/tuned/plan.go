package tuned

import "github.com/shufflebench/shufflebench/shuffle"

// minPiece is the least work that is worth a task of its own.
const minPiece = 256 << 10

// plan makes a task of each bucket that has records. Where the operator does
// not need a key's records in one place, it cuts a hot bucket into pieces, each
// of which reads some of the maps.
func plan(job *shuffle.Job, statuses []shuffle.MapStatus) []shuffle.ReduceTask {
	g := newGeometry(job)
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
	pieceSize := max(total/int64(4*job.Cores), minPiece)
	var tasks []shuffle.ReduceTask
	for bucket, l := range loads {
		large := largerInput(l.bytes)
		if l.bytes[large] == 0 {
			continue
		}
		task := shuffle.ReduceTask{Block: bucket, Pieces: 1, Input: large, Executor: shuffle.AnyExecutor}
		task.First, task.Last = g.partitions(bucket, job.Reducers())
		if job.Overlap {
			task.Executor = job.Home(bucket)
		}
		if divisible {
			task.Pieces = min(int((l.bytes[large]-1)/pieceSize)+1, l.blocks[large])
		}
		task.Cost = l.bytes[large]/int64(task.Pieces) + l.bytes[1-large]
		for task.Piece = 0; task.Piece < task.Pieces; task.Piece++ {
			tasks = append(tasks, task)
		}
	}
	return tasks
}

// largerInput is the one that a hot bucket's pieces divide, and that a join streams.
func largerInput(bytes [2]int64) int {
	if bytes[1] > bytes[0] {
		return 1
	}
	return 0
}
