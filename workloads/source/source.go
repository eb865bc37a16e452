// Package source is what a workload's records come from. A [Spec] says what the
// user asked for, and a [Source] gives the records of one input, in batches.
// [Parallel] makes batches on every core and keeps their order.
package source

import (
	"context"
	"errors"

	"github.com/shufflebench/shufflebench/internal/dataset/jsonl"
	"github.com/shufflebench/shufflebench/shuffle"
)

// A Source is one input of a job. It is read once, before any timing.
type Source struct {
	Layout shuffle.Layout
	// Bytes estimates the encoded size of all records; 0 is unknown.
	Bytes int64
	// Read passes every record to emit, in the same order on every machine.
	Read func(ctx context.Context, emit func(shuffle.Batch) error) error

	// Read may still set the fields below.

	// Key and Value say how to print a record.
	Key, Value jsonl.Field
	// Share is how much of the data a sample holds; 0 is all.
	Share float64
	// Notes tell the user what was guessed or skipped, a line each.
	Notes []string
}

// ErrAgain is how Read takes back what it has given, to be called once more.
var ErrAgain = errors.New("the input must be read again")
