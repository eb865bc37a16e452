// Package source describes a workload's input, for workloads that need more than
// workloads.New gives: two inputs, records in batches, or another way to print.
//
// Such a workload sets its Sources to a function that is given a [Spec], which is what the
// user asked for. The function checks the spec and returns a [Source] for each input: two
// for a join or a cogroup, and otherwise one. It must be quick, since it is also called to
// check a suite. The work belongs in each source's Read, which runs before any timing.
//
// A source's Key and Value are each a [Field], whose [Kind] says how --emit prints the
// bytes. For a key of several columns, pack them with [AppendColumn] and use [Columns].
package source

import (
	"context"

	"github.com/shufflebench/shufflebench/shuffle"
)

// A Source is one input of a job.
type Source struct {
	Layout shuffle.Layout
	// Bytes estimates the encoded size of all records; 0 is unknown.
	Bytes int64
	// Read passes every record to emit, in the same order on every machine. emit keeps
	// nothing of a batch, so its buffer may be reused.
	Read func(ctx context.Context, emit func(shuffle.Batch) error) error

	// The fields below are used after Read has returned, so Read may set them.

	// Key and Value say how to print a record.
	Key, Value Field
	// Share is the part of the data that --sample kept, by which the memory budget is scaled; 0 is all.
	Share float64
	// Notes tell the user what was guessed or skipped, a line each.
	Notes []string
}
