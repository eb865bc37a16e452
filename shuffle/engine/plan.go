package engine

import (
	"fmt"

	"github.com/shufflebench/shufflebench/shuffle"
)

func (d *driver) plan() ([]shuffle.ReduceTask, error) {
	if d.impl.Plan == nil {
		return d.taskPerPartition()
	}
	tasks := d.impl.Plan(&d.job, d.statuses)
	for i, t := range tasks {
		if t.First < 0 || t.Last < t.First || t.Last >= d.cfg.Reducers || t.Executor < shuffle.AnyExecutor || t.Executor >= d.cfg.Executors {
			return nil, fmt.Errorf("task %d of the plan has partitions %d to %d on executor %d, in a job of %d partitions and %d executors",
				i, t.First, t.Last, t.Executor, d.cfg.Reducers, d.cfg.Executors)
		}
	}
	return tasks, nil
}

func (d *driver) taskPerPartition() ([]shuffle.ReduceTask, error) {
	tasks := make([]shuffle.ReduceTask, d.job.Reducers())
	for p := range tasks {
		tasks[p] = shuffle.ReduceTask{First: p, Last: p, Executor: d.job.Home(p)}
	}
	for _, status := range d.statuses {
		for block := range status.Blocks.All() {
			if block.Number >= len(tasks) {
				return nil, fmt.Errorf("map %d lists block %d, in a job of %d partitions", status.Map, block.Number, len(tasks))
			}
			tasks[block.Number].Cost += block.Size
			if tasks[block.Number].Executor != status.Executor {
				d.result.Metrics.CrossingBytes += block.Size
			}
		}
	}
	return tasks, nil
}
