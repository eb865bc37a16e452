package jobtest

import (
	"context"
	"sync"

	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/engine"
)

// Run runs a job, and returns its output in the order of its plan.
func Run(ctx context.Context, impl shuffle.Implementation, cfg engine.Config, inputs ...shuffle.Input) ([]Record, engine.Metrics, error) {
	var out collector
	result, err := engine.Run(ctx, impl, cfg, inputs, &out)
	var records []Record
	for task := range result.Summaries {
		committed, _ := out.Load(task)
		records = append(records, committed.([]Record)...)
	}
	return records, result.Metrics, err
}

// A collector maps the index of each committed task to its records.
type collector struct{ sync.Map }

func (c *collector) Open(task shuffle.ReduceTask) (engine.Attempt, error) {
	return &attempt{of: c, task: task.Index}, nil
}

type attempt struct {
	of      *collector
	task    int
	records []Record
}

func (a *attempt) Write(_ int, b shuffle.Batch) error {
	a.records = Append(a.records, b)
	return nil
}

func (a *attempt) Commit() ([]byte, error) {
	a.of.Store(a.task, a.records)
	return nil, nil
}

func (*attempt) Abort() {}
