package jobtest

import (
	"context"
	"slices"

	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/engine"
)

// Run runs a job, and returns its output in the order of its plan.
func Run(ctx context.Context, impl shuffle.Implementation, cfg engine.Config, inputs ...shuffle.Input) ([]Record, engine.Metrics, error) {
	result, err := engine.Run(ctx, impl, cfg, inputs, new(collector))
	var layouts []shuffle.Layout
	for _, in := range inputs {
		layouts = append(layouts, in.Layout)
	}
	output := shuffle.Batch{Layout: engine.OutputLayout(cfg.Op, layouts...), Data: slices.Concat(result.Summaries...)}
	return Append(nil, output), result.Metrics, err
}

// A collector returns all of an attempt's output as its summary.
type collector struct{ data []byte }

func (*collector) Open(shuffle.ReduceTask) (engine.Attempt, error) { return new(collector), nil }
func (c *collector) Commit() ([]byte, error)                       { return c.data, nil }
func (*collector) Abort()                                          {}

func (c *collector) Write(_ int, b shuffle.Batch) error {
	c.data = append(c.data, b.Data...)
	return nil
}
