// Package job turns a prepared workload into what a SQL engine needs: tables
// in Parquet, and a digest of the right output that the engine can compute too.
//
// [Export] makes a [Job]. A peer loads its [Table] values, runs a query whose
// columns are the key and then each table's value, and gives what it saw to
// [Job.Check].
package job

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/zeebo/xxh3"
	"golang.org/x/sync/errgroup"

	"github.com/shufflebench/shufflebench/harness"
	"github.com/shufflebench/shufflebench/internal/dataset"
	"github.com/shufflebench/shufflebench/internal/dataset/answer"
	"github.com/shufflebench/shufflebench/shuffle"
)

// ErrRefused matches a peer's complaint that it has too little memory.
var ErrRefused = errors.New("out of memory")

// A Job is a dataset as tables. A [shuffle.Combine] is always a sum.
type Job struct {
	Op     shuffle.Op
	Tables []Table
	// Bytes is the size of all input in our encoding.
	Bytes int64
	// Repeats is the share of the first records whose key has come before.
	Repeats float64

	want Digest
	// keys counts the distinct keys of a Group.
	keys int64
}

// A Table has the columns k and v. Each is a BIGINT if it is always 8 bytes
// wide, and otherwise binary.
type Table struct {
	// Name is a SQL identifier, and that of the folder that holds its files.
	Name           string
	Layout         shuffle.Layout
	Records, Bytes int64
	// Files has one for each map, relative to the folder given to Export.
	Files []string
}

// Export writes a dataset's tables into new folders under dir, whose names
// start with name, and works out the right output.
func Export(ctx context.Context, d *dataset.Dataset, maps int, dir, name string) (*Job, error) {
	inputs, done, err := d.Open(maps)
	if err != nil {
		return nil, err
	}
	defer done()
	j := &Job{Op: d.Op, Bytes: d.Bytes, keys: d.Answer.Groups.Count}
	for i, input := range inputs {
		table := Table{Name: fmt.Sprintf("%s_%d", name, i), Layout: input.Layout, Records: d.Files[i].Records, Bytes: d.Files[i].Bytes}
		if err := table.write(ctx, input.Splits, dir); err != nil {
			return nil, err
		}
		j.Tables = append(j.Tables, table)
	}
	if j.want, err = expect(ctx, d.Op, inputs, dir); err != nil {
		return nil, err
	}
	j.Repeats, err = repeats(ctx, inputs[0].Splits[0])
	return j, err
}

func (t *Table) write(ctx context.Context, splits []shuffle.Split, dir string) error {
	if err := os.Mkdir(filepath.Join(dir, t.Name), 0o700); err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(answer.Workers())
	for i, split := range splits {
		file := fmt.Sprintf("%s/%07d.parquet", t.Name, i)
		t.Files = append(t.Files, file)
		group.Go(func() error { return writeParquet(ctx, filepath.Join(dir, file), t.Layout, split) })
	}
	return group.Wait()
}

func repeats(ctx context.Context, split shuffle.Split) (float64, error) {
	const enough = 1 << 19
	errEnough := errors.New("enough")
	seen, records := map[uint64]struct{}{}, 0
	err := split.Read(ctx, func(b shuffle.Batch) error {
		for key := range b.All() {
			seen[xxh3.Hash(key)] = struct{}{}
		}
		if records += b.Len; records >= enough {
			return errEnough
		}
		return nil
	})
	if err != nil && !errors.Is(err, errEnough) {
		return 0, err
	}
	return float64(records-len(seen)) / float64(max(records, 1)), nil
}

// An Output is what a peer saw of its own rows.
type Output struct {
	Rows int64 `json:"rows"`
	// Sum is the sum of the rows' hashes.
	Sum uint64 `json:"digest"`
	// Runs counts stretches of equal keys, and Descents the keys that were
	// below the one before. They matter for a Group and a Sort.
	Runs     int64 `json:"runs"`
	Descents int64 `json:"descents"`
}

// Check returns an error that matches [answer.ErrWrong] unless the output is right.
func (j *Job) Check(got Output) error {
	switch err := compare(got.Rows, j.want.Rows, got.Sum, j.want.Sum); {
	case err != nil:
		return err
	case j.Op == shuffle.Sort && got.Descents > 0:
		return fmt.Errorf("%w: keys are out of order in %d places", answer.ErrWrong, got.Descents)
	case j.Op == shuffle.Group && got.Runs != j.keys:
		return fmt.Errorf("%w: groups are split: %d keys came out in %d runs", answer.ErrWrong, j.keys, got.Runs)
	}
	return nil
}

// CheckXor is a cheaper Check, blind to order and to faults that come in equal pairs.
func (j *Job) CheckXor(rows int64, xor uint64) error {
	return compare(rows, j.want.Rows, xor, j.want.Xor)
}

func compare(rows, wantRows int64, digest, wantDigest uint64) error {
	if rows != wantRows {
		return fmt.Errorf("%w: %d records came out, not %d", answer.ErrWrong, rows, wantRows)
	}
	if digest != wantDigest {
		return fmt.Errorf("%w: the count of %d records is right, but keys or values differ (digest %016x, want %016x)",
			answer.ErrWrong, rows, digest, wantDigest)
	}
	return nil
}

// A Measurement is one timed query.
type Measurement struct {
	Metrics harness.Metrics
	// Memory is the working memory that the peer had.
	Memory   int64
	Settings map[string]string
	// Plan is the peer's own account of what it did.
	Plan string
}

// LeastMemory calls try with a limit, raised by a quarter for as long as the
// peer refuses it, and returns the last one.
func (j *Job) LeastMemory(limit int64, try func(limit int64) error) (int64, error) {
	const mib = 1 << 20
	for {
		err := try(limit)
		if !errors.Is(err, ErrRefused) || limit > 8*j.Bytes+256*mib {
			return limit, err
		}
		limit = (limit + limit/4 + mib) / mib * mib
	}
}
