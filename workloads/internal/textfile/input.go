// Package textfile turns a user's files into chunks of UTF-8 that can be parsed in
// parallel. [Open] finds the files, and [Input.ReadFiles] takes each in turn. [File.Head]
// shows how one starts, and [File.Chunks] gives all of it, or [File.Blocks] a sample.
package textfile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/shufflebench/shufflebench/internal/abridge"
	"github.com/shufflebench/shufflebench/internal/folder"
	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/workloads/internal/parallel"
	"github.com/shufflebench/shufflebench/workloads/internal/splitmix"
	"github.com/shufflebench/shufflebench/workloads/source"
)

// A File is a regular file that is not empty.
type File struct {
	Path string
	Size int64
	// InFolder says that the user named a folder above it, and not the file.
	InFolder bool
	// Random chooses the file's sample.
	Random splitmix.Stream
}

// An Input is a source whose records come from files.
type Input struct {
	source.Source
	Files []File
	paths []string
}

// Open finds the files at these paths and under them, and notes what it left out.
// It takes the input's Share, which is 1 for all, from the spec's sample.
func Open(paths []string, spec source.Spec) (*Input, error) {
	if !(spec.Sample >= 0 && spec.Sample <= 1) {
		return nil, fmt.Errorf("--sample must be above 0%% and at most 100%%, not %g%%", 100*spec.Sample)
	}
	if len(paths) == 0 {
		return nil, errors.New("this workload reads files: name one with --input")
	}
	in := &Input{Source: source.Source{Share: cmp.Or(spec.Sample, 1)}, paths: paths}
	for _, path := range paths {
		entries, err := folder.List(path)
		if err != nil {
			return nil, fmt.Errorf("cannot read --input %w", err)
		}
		if entries[0].Skipped != "" {
			return nil, fmt.Errorf("%s is %s, which cannot be read twice: save it to a file", path, entries[0].Skipped)
		}
		var skipped []string
		before, inFolder := len(in.Files), entries[0].Info.IsDir()
		for _, e := range entries {
			switch {
			case e.Skipped != "":
				skipped = append(skipped, fmt.Sprintf("%s (%s)", e.Path, e.Skipped))
			case e.Info.IsDir():
			case e.Info.Size() == 0:
				skipped = append(skipped, e.Path+" (empty)")
			default:
				random := splitmix.Stream(spec.Seed).At(uint64(len(in.Files)))
				in.Files = append(in.Files, File{e.Path, e.Info.Size(), inFolder, random})
			}
		}
		if inFolder {
			in.Notes = append(in.Notes, fmt.Sprintf("%s: files: %d", path, len(in.Files)-before))
		}
		if len(skipped) > 0 {
			in.Notes = append(in.Notes, "skipped "+abridge.List(skipped, 5))
		}
	}
	if len(in.Files) == 0 {
		return nil, fmt.Errorf("%s is empty, or has only files with hidden names", strings.Join(paths, ", "))
	}
	return in, nil
}

// Estimate is the size of all the records, given that this much of a file's head gave b.
func (in *Input) Estimate(head Chunk, text int, b shuffle.Batch) int64 {
	var size float64
	for _, f := range in.Files {
		size += float64(f.Size)
	}
	if !head.Plain {
		size *= float64(len(head.Text)) / float64(max(head.consumed, 1))
	}
	return int64(size * float64(len(b.Data)) / float64(max(text, 1)))
}

// ReadFiles runs the tasks that plan submits for each file, and emits their batches in order.
// It fails if they give no records, and what is its message's name for them, such as "rows".
func (in *Input) ReadFiles(ctx context.Context, what string, plan func(File, parallel.Submit) error, emit func(shuffle.Batch) error) error {
	found := false
	err := parallel.Run(ctx, in.Layout, func(submit parallel.Submit) error {
		for _, file := range in.Files {
			if err := plan(file, submit); err != nil {
				return err
			}
		}
		return nil
	}, func(b shuffle.Batch) error {
		found = true
		return emit(b)
	})
	switch {
	case err != nil || found:
		return err
	case in.Share < 1:
		return fmt.Errorf("the sample of %s has no %s: raise --sample", strings.Join(in.paths, ", "), what)
	}
	return fmt.Errorf("%s has no %s", strings.Join(in.paths, ", "), what)
}
