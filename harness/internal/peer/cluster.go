package peer

import (
	"context"
	"fmt"
	"slices"

	"github.com/shufflebench/shufflebench/harness"
	"github.com/shufflebench/shufflebench/harness/internal/measure"
	"github.com/shufflebench/shufflebench/harness/internal/peer/spark"
)

// UseCluster moves Spark to a master, and must precede the first sample. One application then
// serves the whole run. So all of Spark's cases must have the same codec, which is added
// to conf, and their cores and memory are marked as ignored.
func (m *Manager) UseCluster(plan *measure.Plan, master string, conf map[string]string) error {
	fixed := []string{"cores", "memory", "memory-share"}
	for i := range plan.Cases {
		c := &plan.Cases[i].Case
		if c.Impl != Spark {
			continue
		}
		if at := slices.IndexFunc(c.Labels, func(l harness.Label) bool { return slices.Contains(fixed, l.Key) }); at >= 0 {
			return fmt.Errorf("on a cluster, spark has its application's cores and memory: give --%s one value, or leave spark out of --impl", c.Labels[at].Key)
		}
		c.Ignored, c.Memory, c.MemoryShare = slices.Concat(c.Ignored, fixed), 0, 0
		for key, value := range spark.CodecConf(c.Codec) {
			if old, set := conf[key]; set && old != value {
				return fmt.Errorf("on a cluster, spark has one codec for the whole run: give --compress one value, and do not set %s with --spark-conf", key)
			}
			conf[key] = value
		}
	}
	m.spark.Master, m.spark.Conf = master, conf
	return nil
}

// RunStage runs a stage on the cluster, in the application that Spark's own
// cases use, so that the two do not compete for the cluster. dir is the run's folder.
func (m *Manager) RunStage(ctx context.Context, dir string, stage spark.Stage) ([]spark.Exit, error) {
	if err := m.findSpark(); err != nil {
		return nil, err
	}
	if err := m.open(dir); err != nil {
		return nil, err
	}
	return m.spark.RunStage(ctx, stage)
}
