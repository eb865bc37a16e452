// Package sqlpeer has what Spark and DuckDB share: a prepared workload as tables in
// Parquet, and a digest of the right output that a SQL engine can compute too.
//
// [Export] makes an [Input]. A peer loads each [Table], and runs a query whose columns are
// the key and then each table's value, within [Input.LeastMemory]. It gives the [Output]
// that it saw to [Input.Check], and returns a [Measurement]. [FindProgram] finds the peer itself.
package sqlpeer

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/zeebo/xxh3"
	"golang.org/x/sync/errgroup"

	"github.com/shufflebench/shufflebench/internal/dataset"
	"github.com/shufflebench/shufflebench/internal/dataset/answer"
	"github.com/shufflebench/shufflebench/shuffle"
)

// An Input is a dataset as tables, with the operator to run on them. A [shuffle.Combine] is always a sum.
type Input struct {
	Op     shuffle.Op
	Tables []Table
	// Bytes is the size of all input in our encoding.
	Bytes int64
	// Repeats is the share of the first records whose key has come before.
	Repeats float64

	want digest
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
	// Files has a path for each map, relative to the folder given to Export.
	Files []string
}

// Export writes a dataset's tables into new folders under dir, whose names
// start with name, and works out the right output.
func Export(ctx context.Context, d *dataset.Dataset, maps int, dir, name string) (*Input, error) {
	inputs, done, err := d.Open(maps)
	if err != nil {
		return nil, err
	}
	defer done()
	in := &Input{Op: d.Op, Bytes: d.Bytes, keys: d.Answer.Groups.Count}
	for i, input := range inputs {
		table := Table{Name: fmt.Sprintf("%s_%d", name, i), Layout: input.Layout, Records: d.Files[i].Records, Bytes: d.Files[i].Bytes}
		if err := table.write(ctx, input.Splits, dir); err != nil {
			return nil, err
		}
		in.Tables = append(in.Tables, table)
	}
	if in.want, err = expectedDigest(ctx, d.Op, inputs, dir); err != nil {
		return nil, err
	}
	in.Repeats, err = repeats(ctx, inputs[0].Splits[0])
	return in, err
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
