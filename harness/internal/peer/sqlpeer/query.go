package sqlpeer

import (
	"errors"
	"fmt"

	"github.com/shufflebench/shufflebench/harness"
	"github.com/shufflebench/shufflebench/internal/dataset/answer"
	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/memory"
)

// An Output is what a peer saw of its own rows.
type Output struct {
	Rows int64
	// Sum is the sum of the rows' hashes.
	Sum uint64
	// Runs counts stretches of equal keys, and Descents the keys that were
	// below the one before. They matter for a Group and a Sort.
	Runs     int64
	Descents int64
}

// Check returns an error that matches [answer.ErrWrong] unless the output is right.
func (in *Input) Check(got Output) error {
	switch err := compare(got.Rows, in.want.rows, got.Sum, in.want.sum); {
	case err != nil:
		return err
	case in.Op == shuffle.Sort && got.Descents > 0:
		return fmt.Errorf("%w: keys are out of order in %d places", answer.ErrWrong, got.Descents)
	case in.Op == shuffle.Group && got.Runs != in.keys:
		return fmt.Errorf("%w: groups are split: %d keys came out in %d runs", answer.ErrWrong, in.keys, got.Runs)
	}
	return nil
}

// CheckXor is a cheaper Check, which misses wrong order, and a wrong row that appears twice.
func (in *Input) CheckXor(rows int64, xor uint64) error {
	return compare(rows, in.want.rows, xor, in.want.xor)
}

func compare(rows, wantRows int64, hash, wantHash uint64) error {
	if rows != wantRows {
		return fmt.Errorf("%w: %d records came out, not %d", answer.ErrWrong, rows, wantRows)
	}
	if hash != wantHash {
		return fmt.Errorf("%w: the count of %d records is right, but keys or values differ (digest %016x, want %016x)",
			answer.ErrWrong, rows, hash, wantHash)
	}
	return nil
}

// A Measurement is one timed query.
type Measurement struct {
	Metrics harness.Metrics
	// Memory is the working memory that the peer had.
	Memory   int64
	Settings map[string]string
	// Plan is the query plan, as the peer prints it.
	Plan string
}

// LeastMemory calls try with a memory limit, and again with a quarter more for as long as it
// returns [memory.ErrOutOfMemory], up to about eight times the input. It returns the last limit.
func (in *Input) LeastMemory(limit int64, try func(limit int64) error) (int64, error) {
	const mib = 1 << 20
	for {
		err := try(limit)
		if !errors.Is(err, memory.ErrOutOfMemory) || limit > 8*in.Bytes+256*mib {
			return limit, err
		}
		limit = (limit + limit/4 + mib) / mib * mib
	}
}
