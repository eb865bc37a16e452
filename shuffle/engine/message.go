package engine

import (
	"context"

	"github.com/shufflebench/shufflebench/shuffle"
)

// A Worker is one executor, as the driver sees it. Arguments and results are
// plain data, which neither side changes once it is sent.
//
// The driver calls Open, Sample if the job sorts, Start, Map and Publish, and
// then Reduce. It runs as many tasks at once as the executor has slots. Whatever
// happens it calls Close last, once every other call has returned.
type Worker interface {
	// Open makes the executor's budget, scratch folder and endpoint. It returns
	// the endpoint's address, which is empty if the job has one executor.
	Open(ctx context.Context, setup Setup) (addr string, err error)
	Sample(ctx context.Context, task SampleTask) (KeySample, error)
	// Start starts the implementation. The context lasts as long as the job.
	Start(ctx context.Context, launch Launch) error
	Map(ctx context.Context, task shuffle.MapTask) (shuffle.MapStatus, error)
	// Publish gives accepted statuses to the executor's tracker.
	Publish(ctx context.Context, statuses []shuffle.MapStatus) error
	Reduce(ctx context.Context, task shuffle.ReduceTask) (Reduced, error)
	// Close frees all that the executor holds, and returns its entry for [Result.Shares].
	Close() (Metrics, error)
}

// A Setup is an executor's part of a job.
type Setup struct {
	ID, Slots int
	Memory    int64
	// Secret lets the executors of the job know each other.
	Secret []byte
	// Shape lets a worker refuse a job other than the one that it was made for.
	Shape string
}

// A Launch is what executors learn once all are open and the keys are sampled.
type Launch struct {
	// Peers is every executor's address.
	Peers        []string
	Partitioning shuffle.Partitioning
}

// A SampleTask asks for about Keys keys of one map's split, in at most Bytes bytes.
type SampleTask struct {
	Map, Keys, Bytes int
}

// A KeySample is keys spread over a split, and about how many records it holds.
type KeySample struct {
	Keys    [][]byte
	Records int64
}

// Reduced is the outcome of a committed reduce task.
type Reduced struct {
	Summary []byte
	// Received counts the records that reached each of the task's partitions.
	Received []int64
}
