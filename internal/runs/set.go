// Package runs spills sorted runs of records and merges them: the part of an
// external sort that uses the disk.
//
// A [Set] collects sorted runs: [Set.Spill] writes one to disk, and [Set.Add]
// adopts one that is there already. [Set.Merge] merges them, in several passes if
// there are many. All runs of a pass share one file, so the limit on open files
// does not limit their number.
package runs

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/shufflebench/shufflebench/internal/spill"
	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/block"
	"github.com/shufflebench/shufflebench/shuffle/memory"
	"github.com/shufflebench/shufflebench/shuffle/timeline"
)

const (
	defaultWidth = 64
	// With more runs than this, the list of them takes a real part of a small budget.
	manyRuns = 256
)

// A Set is the sorted runs of one task. Fill in its exported fields to start.
type Set struct {
	Env    *shuffle.Env
	Memory *memory.Grant
	Layout shuffle.Layout
	// Combiner, if not zero, folds equal keys in every merge.
	Combiner shuffle.Combiner
	Codec    shuffle.Codec
	// Width is the most runs on disk that merge at once; 0 is 64. The budget may allow fewer.
	Width int

	runs    []block.Extent
	files   []*spill.File // those that the set made itself
	writer  *spill.Writer // of the last file, or nil if the next run starts a new one
	largest int           // the largest record seen alone in a batch
}

// Len is the number of runs.
func (s *Set) Len() int { return len(s.runs) }

// Add adopts runs that are on disk already. Their files stay the caller's.
func (s *Set) Add(runs ...block.Extent) { s.runs = append(s.runs, runs...) }

// Spill writes a sorted stream as a new run, and counts it as a spill.
func (s *Set) Spill(ctx context.Context, sorted Stream) error {
	defer spill.Begin(ctx, s.Env).End()
	return s.write(ctx, sorted)
}

func (s *Set) write(ctx context.Context, sorted Stream) (err error) {
	if s.writer == nil {
		if s.writer, err = spill.NewWriter(s.Env, s.Codec, s.Memory, s.Env.FrameSize()); err != nil {
			return err
		}
		s.files = append(s.files, &s.writer.File)
	}
	err = sorted(func(b shuffle.Batch) error {
		if b.Len == 1 {
			s.largest = max(s.largest, len(b.Data))
		}
		return s.writer.Write(b)
	})
	if err != nil {
		return err
	}
	run, err := s.writer.EndRun(ctx)
	s.Add(run)
	return err
}

// Compact keeps the list of runs short, by merging the latest while there are
// many. It merges only runs of similar size, so a record is rewritten a logarithmic
// number of times. Call it after a Spill, once the records' memory is free.
func (s *Set) Compact(ctx context.Context) error {
	for width := s.width(); len(s.runs) > max(manyRuns, width); {
		first := len(s.runs) - width
		group := s.runs[first:]
		if group[0].Size > group[width-1].Size*3/2 {
			break
		}
		merged := s.Merged(ctx, slices.Clone(group), nil)
		s.runs = s.runs[:first]
		step := timeline.Of(ctx).Begin(timeline.Merge)
		err := s.write(ctx, merged)
		if step.End(); err != nil {
			return err
		}
	}
	return nil
}

// Merge emits the merge of the set's runs and of some more in memory, at least one
// in all. Close the set next.
func (s *Set) Merge(ctx context.Context, inMemory [][][]byte, emit func(shuffle.Batch) error) error {
	defer timeline.Of(ctx).Begin(timeline.Merge).End()
	for width := s.width(); len(s.runs) > width; {
		if err := s.pass(ctx, width); err != nil {
			return err
		}
	}
	s.closeWriter()
	return s.Merged(ctx, s.runs, inMemory)(emit)
}

// width is how many runs to merge at once. Their buffers may take half the task's
// share: one for each run, and a second if the run is compressed.
func (s *Set) width() int {
	perRun := int64(max(s.Env.FrameSize(), s.largest)) * 9 / 8
	if s.Codec != "" && s.Codec != shuffle.NoCompression {
		perRun *= 2
	}
	return max(min(cmp.Or(s.Width, defaultWidth), int(s.Memory.Share()/2/perRun)), 2)
}

// pass merges each run at most once, into a new file, and no more of them than
// it takes to leave width runs.
func (s *Set) pass(ctx context.Context, width int) error {
	s.closeWriter()
	for waiting := len(s.runs); waiting > 1 && len(s.runs) > width; {
		n := min(width, waiting, len(s.runs)-width+1)
		group := s.runs[:n]
		s.runs, waiting = s.runs[n:], waiting-n
		if err := s.write(ctx, s.Merged(ctx, group, nil)); err != nil {
			return err
		}
	}
	return s.removeUnused()
}

// Merged returns the merge of one run or more. A run in memory is a list of pieces,
// each of one encoded record or more.
func (s *Set) Merged(ctx context.Context, onDisk []block.Extent, inMemory [][][]byte) Stream {
	return s.Folded(func(emit func(shuffle.Batch) error) error {
		cursors := make([]cursor, 0, len(onDisk)+len(inMemory))
		for i := range onDisk {
			reader := spill.NewReader(s.Memory, s.Layout, s.Env.FrameSize()+block.HeaderSize)
			defer reader.Close()
			reader.Reset(onDisk[i : i+1])
			cursors = append(cursors, cursor{layout: s.Layout, onDisk: reader})
		}
		for _, pieces := range inMemory {
			cursors = append(cursors, cursor{layout: s.Layout, inMemory: pieces})
		}
		return s.merge(ctx, cursors, emit)
	})
}

// Close drops the runs and removes the set's own files. The set may then be used again.
func (s *Set) Close() error {
	s.closeWriter()
	s.runs = nil
	return s.removeUnused()
}

func (s *Set) closeWriter() {
	if s.writer != nil {
		s.writer.Close()
		s.writer = nil
	}
}

func (s *Set) removeUnused() (err error) {
	s.files = slices.DeleteFunc(s.files, func(file *spill.File) bool {
		if slices.ContainsFunc(s.runs, func(run block.Extent) bool { return run.File == file.Handle() }) {
			return false
		}
		err = errors.Join(err, file.Remove())
		return true
	})
	return err
}
