package jobtest

import (
	"context"
	"encoding/binary"
	"sync"

	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/engine"
)

// Run runs a job, and returns its output in the order of its plan.
func Run(ctx context.Context, impl shuffle.Implementation, cfg engine.Config, inputs ...shuffle.Input) ([]Record, engine.Metrics, error) {
	var out collector
	result, err := engine.Run(ctx, impl, cfg, inputs, &out)
	var records []Record
	for _, summary := range result.Summaries {
		records = append(records, out.committed[binary.LittleEndian.Uint64(summary)]...)
	}
	return records, result.Metrics, err
}

type collector struct {
	mu        sync.Mutex
	committed [][]Record
}

func (c *collector) Open(shuffle.ReduceTask) (engine.Attempt, error) { return &attempt{of: c}, nil }

type attempt struct {
	of      *collector
	records []Record
}

func (a *attempt) Write(_ int, b shuffle.Batch) error {
	a.records = Append(a.records, b)
	return nil
}

func (a *attempt) Commit() ([]byte, error) {
	a.of.mu.Lock()
	defer a.of.mu.Unlock()
	a.of.committed = append(a.of.committed, a.records)
	return []byte(Word(uint64(len(a.of.committed) - 1))), nil
}

func (*attempt) Abort() {}
