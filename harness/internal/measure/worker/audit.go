package worker

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/shufflebench/shufflebench/harness/internal/measure"
	"github.com/shufflebench/shufflebench/harness/internal/render"
	"github.com/shufflebench/shufflebench/harness/internal/unit"
	"github.com/shufflebench/shufflebench/internal/rss"
	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/engine"
	"github.com/shufflebench/shufflebench/shuffle/shuffletest"
)

func (s server) audit(ctx context.Context, request measure.AuditRequest) (audit measure.Audit, err error) {
	impl, err := s.catalog.Lookup(request.Impl)
	if err != nil {
		return audit, err
	}
	if err := os.Setenv("TMPDIR", request.Dir); err != nil {
		return audit, err
	}
	if err := shuffletest.Audit(ctx, impl); errors.As(err, new(*shuffletest.Violation)) {
		audit.Violation = err.Error()
	} else if err != nil {
		audit.Incomplete = err.Error()
	}
	return audit, nil
}

// checkUsage checks the rules of an audit against the counts of the measured job itself.
func checkUsage(config shuffle.Settings, m engine.Metrics, u unit.Usage) error {
	size := func(bytes int64) string { return render.Bytes(float64(bytes)) }
	switch {
	// The blocks of a map that was made again are counted twice.
	case m.Retries == 0 && m.ShuffleBytes.Load() > config.Memory*5/4+u.FileBytes:
		return fmt.Errorf("it held %s of blocks, with a budget of %s and %s of scratch files: keep blocks in Env.Memory or Env.Scratch",
			size(m.ShuffleBytes.Load()), size(config.Memory), size(u.FileBytes))
	case u.RSSGrowth > mostGrowth(config, m, u) && !rss.Instrumented():
		return fmt.Errorf("the process grew by %s, with a budget of %s: take memory from the task's grant or Env.Memory",
			size(u.RSSGrowth), size(config.Memory))
	case m.CrossingBytes > 0 && m.Connections.Load() == 0:
		return fmt.Errorf("%s of blocks reached other executors with no connection: send them through Env.Network, and share no memory or files",
			size(m.CrossingBytes))
	}
	return nil
}

// mostGrowth is well over what a job that keeps to its budget adds to its processes: the budget,
// bookkeeping, and the garbage of both.
func mostGrowth(config shuffle.Settings, m engine.Metrics, u unit.Usage) int64 {
	const (
		runtime       = 32 << 20
		perConnection = 256 << 10
		perExtent     = 512 // each block and each write may be listed somewhere
		perTask       = 4 << 10
	)
	// A slot has huge pages, a codec's state, and copies of an outsized record.
	perSlot := 8<<20 + 12*m.LargestBatch
	most := 2*max(config.Memory, m.PeakBytes.Load()) + runtime + perSlot*int64(config.Slots()) +
		perConnection*m.Connections.Load() + perExtent*(m.Segments.Load()+u.FileWrites) + perTask*int64(m.Maps+config.Reducers)
	if config.RTT > 0 || config.Bandwidth > 0 {
		most += 2 * m.ShuffleBytes.Load() // packets in flight
	}
	return most
}
