// Package folder lists what an input path holds, as Spark and Hadoop do.
package folder

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// An Entry is a file or a folder, with its links followed.
type Entry struct {
	Path string
	// Info is nil for an entry that is skipped.
	Info fs.FileInfo
	// Skipped says why the entry is no part of the input, or is empty.
	Skipped string
}

// List returns root and all below it, in the order of their names. What several
// links lead to is listed once, and skipped after that.
func List(root string) ([]Entry, error) { return list(root, "", map[string]bool{}) }

// list is List for a path in the folder whose resolved path is parent. seen holds resolved paths.
func list(path, parent string, seen map[string]bool) ([]Entry, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, errors.Unwrap(err))
	}
	if !info.IsDir() && !info.Mode().IsRegular() {
		return []Entry{{Path: path, Skipped: "a pipe or a device"}}, nil
	}
	resolved, err := Resolve(path)
	if err != nil {
		return nil, err
	}
	if seen[resolved] || strings.HasPrefix(parent, child(resolved, "")) {
		return []Entry{{Path: path, Skipped: "a second path to the same data"}}, nil
	}
	seen[resolved] = true
	entries := []Entry{{Path: path, Info: info}}
	if !info.IsDir() {
		return entries, nil
	}
	children, err := os.ReadDir(path)
	for i := 0; i < len(children) && err == nil; i++ {
		name := children[i].Name()
		below := []Entry{{Path: child(path, name), Skipped: "a hidden name"}}
		if !hidden(name) {
			below, err = list(child(path, name), resolved, seen)
		}
		entries = append(entries, below...)
	}
	return entries, err
}

// hidden matches markers such as _SUCCESS and files that are still being
// written, but not a partition's folder such as _day=1.
func hidden(name string) bool {
	return name[0] == '.' || name[0] == '_' && !strings.Contains(name, "=") || strings.HasSuffix(name, "._COPYING_")
}

// Resolve returns the absolute path, free of links, of something that exists.
func Resolve(path string) (string, error) {
	if !filepath.IsAbs(path) {
		dir, err := os.Getwd()
		if err != nil {
			return "", err
		}
		path = child(dir, path)
	}
	return filepath.EvalSymlinks(path)
}

// child is not filepath.Join, which would take "link/.." for ".".
func child(dir, name string) string { return strings.TrimSuffix(dir, "/") + "/" + name }
