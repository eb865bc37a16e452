package peer

import (
	"context"
	"fmt"
	"slices"

	"github.com/shufflebench/shufflebench/harness"
	"github.com/shufflebench/shufflebench/harness/internal/measure"
	"github.com/shufflebench/shufflebench/harness/internal/peer/spark"
)

// UseCluster moves Spark to a master, before the first sample. One application
// then serves the whole run, so it adds the one codec of Spark's cases to conf,
// and marks their cores and memory as ignored.
func (s *Sampler) UseCluster(plan *measure.Plan, master string, conf map[string]string) error {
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
	s.sparkMaster, s.sparkConf = master, conf
	return nil
}

// RunStage runs a stage on the cluster, in the application that Spark's own
// cases use, so that the two do not compete for the cluster. dir is the run's folder.
func (s *Sampler) RunStage(ctx context.Context, dir string, stage spark.Stage) (exits []spark.Exit, err error) {
	if s.spark.Home == "" {
		if s.spark, err = spark.Find(); err != nil {
			return nil, err
		}
	}
	if err := s.open(dir); err != nil {
		return nil, err
	}
	return s.engines[Spark].(*spark.Peer).RunStage(ctx, stage)
}
