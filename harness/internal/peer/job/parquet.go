package job

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"os"

	"github.com/shufflebench/shufflebench/shuffle"
)

// This is the least Parquet that holds two required columns, plain and not
// compressed. A library would be linked into every sample's process for it.
//
//	"PAR1" (header keys header values)... footer footer-length "PAR1"
//
// Field numbers and constants are those of the format's parquet.thrift.
const (
	parquetMagic = "PAR1"
	rowGroupSize = 8 << 20

	typeInt64, typeByteArray = 2, 6
	required                 = 0
	dataPage                 = 0
	plain, runLength         = 0, 3
	uncompressed             = 0
)

type column struct {
	name     string
	isNumber bool
	page     []byte
}

func (c *column) add(value []byte) {
	if !c.isNumber {
		c.page = binary.LittleEndian.AppendUint32(c.page, uint32(len(value)))
	}
	c.page = append(c.page, value...)
}

func (c *column) physicalType() int32 {
	if c.isNumber {
		return typeInt64
	}
	return typeByteArray
}

type parquetWriter struct {
	out           *bufio.Writer // keeps the first error for Flush
	offset        int64
	key, value    column
	rows, pending int64
	rowGroups     []fields
}

func writeParquet(ctx context.Context, path string, layout shuffle.Layout, split shuffle.Split) (err error) {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	w := parquetWriter{
		out: bufio.NewWriter(file),
		key: column{name: "k", isNumber: layout.Key == 8}, value: column{name: "v", isNumber: layout.Value == 8},
	}
	w.write([]byte(parquetMagic))
	if err := split.Read(ctx, w.add); err != nil {
		return err
	}
	if err := w.finish(); err != nil {
		return err
	}
	// Otherwise the kernel would write it back during someone's sample.
	return file.Sync()
}

func (w *parquetWriter) write(b []byte) {
	_, _ = w.out.Write(b)
	w.offset += int64(len(b))
}

func (w *parquetWriter) add(b shuffle.Batch) error {
	for key, value := range b.All() {
		if w.key.isNumber {
			w.key.page = binary.LittleEndian.AppendUint64(w.key.page, keyNumber(key))
		} else {
			w.key.add(key)
		}
		w.value.add(value)
	}
	if w.pending += int64(b.Len); len(w.key.page)+len(w.value.page) < rowGroupSize {
		return nil
	}
	w.endRowGroup()
	return w.out.Flush()
}

func (w *parquetWriter) endRowGroup() {
	start := w.offset
	chunks := []fields{w.writeChunk(&w.key), w.writeChunk(&w.value)}
	w.rowGroups = append(w.rowGroups, fields{1: chunks, 2: w.offset - start, 3: w.pending})
	w.rows, w.pending = w.rows+w.pending, 0
}

// writeChunk writes a PageHeader and its page, and returns their ColumnChunk.
func (w *parquetWriter) writeChunk(c *column) fields {
	start, pageSize := w.offset, int32(len(c.page))
	w.write(fields{
		1: int32(dataPage), 2: pageSize, 3: pageSize,
		5: fields{1: int32(w.pending), 2: int32(plain), 3: int32(runLength), 4: int32(runLength)},
	}.append(nil))
	w.write(c.page)
	c.page = c.page[:0]
	size := w.offset - start
	return fields{2: start, 3: fields{
		1: c.physicalType(), 2: []int32{plain}, 3: []string{c.name}, 4: int32(uncompressed), 5: w.pending, 6: size, 7: size, 9: start,
	}}
}

// finish writes the FileMetaData.
func (w *parquetWriter) finish() error {
	if w.pending > 0 {
		w.endRowGroup()
	}
	schema := []fields{{4: "record", 5: int32(2)}}
	for _, c := range []column{w.key, w.value} {
		schema = append(schema, fields{1: c.physicalType(), 3: int32(required), 4: c.name})
	}
	footer := fields{1: int32(1), 2: schema, 3: w.rows, 4: w.rowGroups, 6: "shufflebench version 1 (build 1)"}.append(nil)
	w.write(append(binary.LittleEndian.AppendUint32(footer, uint32(len(footer))), parquetMagic...))
	return w.out.Flush()
}

// fields is a Thrift struct, indexed by field number, which is at most 15.
type fields []any

// The types of Thrift's compact protocol.
const thriftI32, thriftI64, thriftBinary, thriftList, thriftStruct = 5, 6, 8, 9, 12

func (f fields) append(dst []byte) []byte {
	last := 0
	for number, value := range f {
		if value != nil {
			kind, encoded := encodeThrift(value)
			dst, last = append(append(dst, byte(number-last)<<4|kind), encoded...), number
		}
	}
	return append(dst, 0)
}

func encodeThrift(value any) (kind byte, encoded []byte) {
	switch v := value.(type) {
	case int32:
		return thriftI32, binary.AppendVarint(nil, int64(v))
	case int64:
		return thriftI64, binary.AppendVarint(nil, v)
	case string:
		return thriftBinary, append(binary.AppendUvarint(nil, uint64(len(v))), v...)
	case []int32:
		return thriftList, encodeList(thriftI32, v)
	case []string:
		return thriftList, encodeList(thriftBinary, v)
	case []fields:
		return thriftList, encodeList(thriftStruct, v)
	default:
		return thriftStruct, value.(fields).append(nil)
	}
}

func encodeList[T any](kind byte, items []T) []byte {
	const long = 15
	list := []byte{byte(min(len(items), long))<<4 | kind}
	if len(items) >= long {
		list = binary.AppendUvarint(list, uint64(len(items)))
	}
	for _, item := range items {
		_, encoded := encodeThrift(item)
		list = append(list, encoded...)
	}
	return list
}
