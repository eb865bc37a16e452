package main

import (
	"context"

	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/block"
	"github.com/shufflebench/shufflebench/shuffle/memory"
	"github.com/shufflebench/shufflebench/shuffle/part"
)

// mine is one part, a writer. It runs with any fetcher and aggregator, as in
// --impl mine+netty+external.
var mine = part.WriterDesign{
	Name:    "mine",
	Summary: "one file per map, with frames in the order in which they fill",
	Start:   func(_ context.Context, host part.Host) (part.Writer, error) { return logWriter{host}, nil },
}

type logWriter struct{ part.Host }

func (w logWriter) Write(ctx context.Context, _ shuffle.MapTask, mem *memory.Grant, split shuffle.Split) (part.Written, error) {
	file, err := w.Scratch.Create("log")
	if err != nil {
		return part.Written{}, err
	}
	w.Counters.Files.Add(1)
	var end int64
	return partition(ctx, w.Host, mem, split, func(frame block.Frame) (block.Extent, error) {
		extent := block.Extent{File: file, Offset: end, Size: int64(len(frame))}
		end += extent.Size
		return extent, file.WriteAt(frame, extent.Offset)
	})
}

func (logWriter) Close() error { return nil }
