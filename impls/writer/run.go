package writer

import (
	"context"

	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/block"
	"github.com/shufflebench/shufflebench/shuffle/vfs"
)

// A partitioned stream passes records to emit by ascending partition.
type partitioned func(emit func(partition int, b shuffle.Batch) error) error

// A run is a block for each partition, end to end in a file.
type run struct {
	file         *vfs.Handle
	offset, size int64
	blocks       shuffle.Index
	merges       int // how many times its records have been merged
}

// appendBlock appends the extent of a partition's block, unless it is empty.
func (r run) appendBlock(dst []block.Extent, partition int) []block.Extent {
	e := r.blocks.Find(partition)
	if e.Size == 0 {
		return dst
	}
	return append(dst, block.Extent{File: r.file, Offset: r.offset + e.Offset, Size: e.Size})
}

// writeRun writes a stream to the end of out's file.
func writeRun(ctx context.Context, out *block.Writer, stream partitioned) (run, error) {
	start := out.EndBlock()
	var blocks shuffle.IndexBuilder
	current := 0
	err := stream(func(partition int, b shuffle.Batch) error {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if partition != current {
			blocks.Add(current, out.EndBlock().Size)
			current = partition
		}
		return out.Write(b)
	})
	if err != nil {
		return run{}, err
	}
	last := out.EndBlock()
	blocks.Add(current, last.Size)
	return run{file: start.File, offset: start.Offset, size: last.Offset + last.Size - start.Offset, blocks: blocks.Index()}, out.Flush()
}
