package peer

import (
	"context"

	"github.com/shufflebench/shufflebench/harness"
	"github.com/shufflebench/shufflebench/harness/peer/spark"
)

// RunStage runs a stage on SparkMaster, in the application that Spark's own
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
	return s.engines[harness.Spark].(*spark.Peer).RunStage(ctx, stage)
}
