package shuffle

import "fmt"

// A FetchError says which block a reducer could not read, locally or over the
// network, and so which map to run again. A cancelled fetch is not a FetchError.
type FetchError struct {
	// Executor is the one that should have served the block.
	Executor     int
	Map, Attempt int
	// Block is the block's number in its map's status.
	Block int
	// Err wraps block.ErrMissing, block.ErrCorrupt, os.ErrDeadlineExceeded for a
	// peer that went quiet, or the connection's own error.
	Err error
}

func (e *FetchError) Error() string {
	return fmt.Sprintf("fetch block %d of map %d (attempt %d) from executor %d: %v", e.Block, e.Map, e.Attempt, e.Executor, e.Err)
}

func (e *FetchError) Unwrap() error { return e.Err }
