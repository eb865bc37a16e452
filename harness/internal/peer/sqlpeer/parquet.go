package sqlpeer

import (
	"context"
	"encoding/binary"
	"errors"
	"os"

	"github.com/parquet-go/parquet-go"

	"github.com/shufflebench/shufflebench/shuffle"
)

// rowGroupSize bounds the memory of the writer, and that of a peer which reads the file.
const rowGroupSize = 8 << 20

// writeParquet writes a split as the required columns k and v. Pages are plain and not
// compressed, so that a peer pays as little to read its input as our implementations do.
func writeParquet(ctx context.Context, path string, layout shuffle.Layout, split shuffle.Split) (err error) {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	schema := parquet.NewSchema("record", parquet.Group{"k": column(layout.Key), "v": column(layout.Value)})
	w := parquet.NewWriter(file, schema, parquet.DefaultEncoding(&parquet.Plain), parquet.DataPageVersion(1),
		parquet.PageBufferSize(rowGroupSize), // one page for each column of a row group
		// No query filters on a range, so bounds would only be more for a peer to parse.
		parquet.DataPageStatistics(false), parquet.SkipPageBounds("k"), parquet.SkipPageBounds("v"))

	var keys, values []parquet.Value // these point into the batch, until the writer has copied them
	buffered := 0
	err = split.Read(ctx, func(b shuffle.Batch) error {
		keys, values = keys[:0], values[:0]
		for key, value := range b.All() {
			keys = append(keys, cell(layout.Key, key, keyNumber))
			values = append(values, cell(layout.Value, value, binary.LittleEndian.Uint64))
		}
		for i, cells := range [][]parquet.Value{keys, values} {
			if _, err := w.ColumnWriters()[i].WriteRowValues(cells); err != nil {
				return err
			}
		}
		if buffered += len(b.Data); buffered < rowGroupSize {
			return nil
		}
		buffered = 0
		return w.Flush()
	})
	if err != nil {
		return err
	}
	// Without the Sync, the kernel would write the file back during a timed sample.
	return errors.Join(w.Close(), file.Sync())
}

func column(width int) parquet.Node {
	if width == 8 {
		return parquet.Leaf(parquet.Int64Type)
	}
	return parquet.Leaf(parquet.ByteArrayType)
}

func cell(width int, field []byte, number func([]byte) uint64) parquet.Value {
	if width == 8 {
		return parquet.Int64Value(int64(number(field)))
	}
	return parquet.ByteArrayValue(field)
}
