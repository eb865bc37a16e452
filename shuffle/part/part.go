// Package part defines the three parts that most shuffles are made of, and
// holds the pieces that they share.
//
// A [Writer] turns a map task's records into blocks in its executor's store. A
// [Fetcher] serves that store to other executors and fetches from theirs. An
// [Aggregator] applies the job's operator to a reducer's records.
//
// To add a part, implement one of these and name it in a [WriterDesign],
// [FetcherDesign] or [AggregatorDesign]. Package impls composes any three designs
// into an implementation, and starts each on a [Host].
//
// A writer with a buffer per reducer fills them with a [Scatter]. A reducer lists
// its blocks with [Refs] and reads them, local and remote, through a [Gatherer].
package part

import (
	"context"

	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/block"
	"github.com/shufflebench/shufflebench/shuffle/memory"
)

// A Host is the executor that parts run on.
type Host struct {
	*shuffle.Env
	Job   *shuffle.Job
	Store *block.Store
}

// A WriterDesign is a named kind of writer.
type WriterDesign struct {
	Name, Summary string
	// Combines says that the writer does the map-side combine itself.
	Combines bool
	// Spills says that no map output and no number of reducers is too large for it.
	Spills bool
	// Start makes the writer of one executor. The context lasts as long as the job.
	Start func(ctx context.Context, host Host) (Writer, error)
}

// A Writer writes the output of an executor's map tasks, several at a time.
type Writer interface {
	// Write partitions the split's records. The caller commits the result to the store.
	Write(ctx context.Context, task shuffle.MapTask, mem *memory.Grant, split shuffle.Split) (Written, error)
	// Close stops the writer's goroutines.
	Close() error
}

// A Holder is a [Writer] that keeps copies of blocks on the executor that will
// reduce them, as a push-based shuffle does.
type Holder interface {
	// ReadHeld delivers all frames of those blocks that it holds, each block once.
	// Refs are the blocks of one partition, in the order of their maps. A frame is
	// verified, and valid until deliver returns.
	ReadHeld(mem *memory.Grant, refs []Ref, deliver func(index int, frame block.Frame) error) error
}

// Written is the output of one map attempt.
type Written struct {
	Output block.Output
	Blocks shuffle.Index
	// Sorted says that each block's records are in key order.
	Sorted bool
}

// A FetcherDesign is a named kind of fetcher.
type FetcherDesign struct {
	Name, Summary string
	// Start begins to serve the host's store. The context lasts as long as the
	// job. It is not called for a job with one executor.
	Start func(ctx context.Context, host Host) (Fetcher, error)
}

// A Ref is a block that a status lists.
type Ref struct {
	block.ID
	Executor int
	Size     int64
	Input    int
	Sorted   bool
}

// A Fetcher is a block server, and a client of the other executors' servers.
// It counts Requests and RemoteBytes.
type Fetcher interface {
	// Fetch starts on some blocks of other executors and returns at once. Its
	// buffers come from mem, and take no more than about a quarter of mem's Share.
	// Several fetches may be open at once, and a stalled one holds up no other.
	Fetch(ctx context.Context, mem *memory.Grant, blocks []Ref) Stream
	// Close stops the server and all connections.
	Close() error
}

// A Stream delivers the frames of one fetch, to one goroutine.
type Stream interface {
	// Next returns a verified frame, valid until the next call, and the index of
	// its block. Blocks may interleave, but each one's frames come in order and
	// once. After exactly Size bytes of every block, Next returns io.EOF.
	Next() (index int, frame block.Frame, err error)
	// Close abandons the rest and frees the buffers.
	Close()
}

// An AggregatorDesign is a named kind of aggregator.
type AggregatorDesign struct {
	Name, Summary string
	// Spills says that no input is too large for it.
	Spills bool
	// New returns an aggregator for one task, or for a map task's combine.
	New func(ctx context.Context, spec Aggregation) Aggregator
}

// An Aggregation is the work of one aggregator.
type Aggregation struct {
	Env    *shuffle.Env
	Memory *memory.Grant
	// Op is Combine, Group or Sort.
	Op       shuffle.Op
	Layout   shuffle.Layout
	Combiner shuffle.Combiner
	// Codec compresses spills.
	Codec shuffle.Codec
	// MapSide says that the output is bound for a writer. Its order is then the
	// same in every run, and so are the sizes of compressed blocks.
	MapSide bool
	// Keys estimates the number of distinct keys; 0 is unknown.
	Keys int
}

// An Origin says where a batch comes from.
type Origin struct {
	// Block tells a reducer's blocks apart, counting from 0. Their batches may interleave.
	Block int
	Input int
	// Sorted says that the block's records come in key order.
	Sorted bool
	// Lent says that the batch stays valid until the aggregator is closed, so it need not be copied.
	Lent bool
}

// An Aggregator applies an operator to the records that it is given.
type Aggregator interface {
	Add(from Origin, b shuffle.Batch) error
	// Finish passes the result to emit.
	Finish(emit func(shuffle.Batch) error) error
	// Close frees the aggregator's memory and files, finished or not.
	Close() error
}
