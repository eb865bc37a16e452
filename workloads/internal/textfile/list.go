// Package textfile turns a user's files into chunks of UTF-8 that can be parsed in
// parallel. [List] finds the files, [File.Head] shows how one starts, and
// [File.Chunks] gives all of it, or [File.Blocks] a sample.
package textfile

import (
	"errors"
	"fmt"
	"strings"

	"github.com/shufflebench/shufflebench/internal/abridge"
	"github.com/shufflebench/shufflebench/internal/folder"
)

// A File is a regular file that is not empty.
type File struct {
	Path string
	Size int64
	// InFolder says that the user named a folder above it, and not the file.
	InFolder bool
}

// List returns the files at these paths and under them, and notes on what it left out.
func List(paths []string) (files []File, notes []string, err error) {
	if len(paths) == 0 {
		return nil, nil, errors.New("this workload reads files: name one with --input")
	}
	for _, path := range paths {
		entries, err := folder.List(path)
		if err != nil {
			return nil, nil, fmt.Errorf("cannot read --input %w", err)
		}
		if entries[0].Skipped != "" {
			return nil, nil, fmt.Errorf("%s is %s, which cannot be read twice: save it to a file", path, entries[0].Skipped)
		}
		var skipped []string
		before, inFolder := len(files), entries[0].Info.IsDir()
		for _, e := range entries {
			switch {
			case e.Skipped != "":
				skipped = append(skipped, fmt.Sprintf("%s (%s)", e.Path, e.Skipped))
			case e.Info.IsDir():
			case e.Info.Size() == 0:
				skipped = append(skipped, e.Path+" (empty)")
			default:
				files = append(files, File{e.Path, e.Info.Size(), inFolder})
			}
		}
		if inFolder {
			notes = append(notes, fmt.Sprintf("%s: files: %d", path, len(files)-before))
		}
		if len(skipped) > 0 {
			notes = append(notes, "skipped "+abridge.List(skipped, 5))
		}
	}
	if len(files) == 0 {
		return nil, nil, fmt.Errorf("%s is empty, or has only files with hidden names", strings.Join(paths, ", "))
	}
	return files, notes, nil
}
