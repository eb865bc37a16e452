// Package textfile turns a user's files into pieces of UTF-8 that can be parsed
// apart. [List] finds the files, [File.Head] shows how one starts, and
// [File.Chunks] gives all of it, or [File.Blocks] a sample.
package textfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// A File is a regular file that is not empty.
type File struct {
	Path string
	Size int64
	// InFolder says that the user named a folder above it, and not the file.
	InFolder bool
}

// List returns the files at these paths, and those under folders in the order of
// their names. It leaves out hidden names, and links to folders, below a folder.
func List(paths []string) ([]File, error) {
	if len(paths) == 0 {
		return nil, errors.New("this workload reads files: name one with --input")
	}
	var files []File
	for _, path := range paths {
		stat, err := os.Stat(path)
		switch {
		case err != nil:
			return nil, fmt.Errorf("cannot read --input %s: %w", path, errors.Unwrap(err))
		case stat.IsDir():
			if files, err = appendFolder(files, path); err != nil {
				return nil, err
			}
		case !stat.Mode().IsRegular():
			return nil, fmt.Errorf("%s is a pipe or a device, which cannot be read twice: save it to a file", path)
		case stat.Size() > 0:
			files = append(files, File{Path: path, Size: stat.Size()})
		}
	}
	if len(files) == 0 {
		return nil, fmt.Errorf("%s is empty", strings.Join(paths, ", "))
	}
	return files, nil
}

func appendFolder(files []File, folder string) ([]File, error) {
	root := filepath.Clean(folder) + string(filepath.Separator) // The separator follows a link.
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if hidden := path != root && entry.Name()[0] == '.'; hidden && entry.IsDir() {
			return fs.SkipDir
		} else if hidden {
			return nil
		}
		stat, err := os.Stat(path)
		if err == nil && stat.Mode().IsRegular() && stat.Size() > 0 {
			files = append(files, File{path, stat.Size(), true})
		}
		return err
	})
	return files, err
}

// TotalSize is the files' size on disk.
func TotalSize(files []File) (size int64) {
	for _, f := range files {
		size += f.Size
	}
	return size
}
