package report

import (
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/shufflebench/shufflebench/harness/internal/render"
)

// Files holds a report's contents by their slash-separated paths.
type Files map[string]string

// signature ends each file, so that a later report knows which files it may replace.
// It includes the file's name, so a copy saved under another name is left alone.
func signature(name string) string {
	return "<!-- " + name + " is written by bench report. Edits will be lost. -->"
}

func isOurs(dir, name string) bool {
	text, err := os.ReadFile(filepath.Join(dir, name))
	return err == nil && strings.HasSuffix(strings.TrimSpace(string(text)), signature(name))
}

// leftovers lists the charts in dir that an earlier report wrote, and that this one lacks.
func (f Files) leftovers(dir string) (names []string) {
	entries, _ := os.ReadDir(filepath.Join(dir, render.ChartFolder)) // with no folder there are none
	for _, entry := range entries {
		name := path.Join(render.ChartFolder, entry.Name())
		if _, current := f[name]; !current && entry.Type().IsRegular() && path.Ext(name) == ".svg" && isOurs(dir, name) {
			names = append(names, name)
		}
	}
	return names
}

// Write replaces the report in dir, but only once all of the new one is on
// disk. It never replaces or removes a file that a report did not write.
func (f Files) Write(dir string) (err error) {
	names := slices.Sorted(maps.Keys(f))
	for _, name := range names {
		if info, err := os.Lstat(filepath.Join(dir, name)); err == nil && (!info.Mode().IsRegular() || !isOurs(dir, name)) {
			return fmt.Errorf("%s is not from bench report, and would be replaced: move it, or choose another folder with --out", filepath.Join(dir, name))
		}
	}
	stage := filepath.Join(dir, ".bench-"+rand.Text())
	if err := os.MkdirAll(stage, 0o777); err != nil {
		return fmt.Errorf("%s cannot hold the report (%w): choose another folder with --out", dir, errors.Unwrap(err))
	}
	defer func() { err = errors.Join(err, os.RemoveAll(stage)) }()
	for _, name := range names {
		if err := errors.Join(
			os.WriteFile(filepath.Join(stage, path.Base(name)), []byte(f[name]), 0o666),
			os.MkdirAll(filepath.Join(dir, path.Dir(name)), 0o777),
		); err != nil {
			return err
		}
	}
	// Charts go first, so that no page names one that is not there.
	slices.SortStableFunc(names, func(a, b string) int { return strings.Count(b, "/") - strings.Count(a, "/") })
	for _, name := range names {
		if err := os.Rename(filepath.Join(stage, path.Base(name)), filepath.Join(dir, name)); err != nil {
			return err
		}
	}
	for _, name := range f.leftovers(dir) {
		err = errors.Join(err, os.Remove(filepath.Join(dir, name)))
	}
	return err
}

// Differences lists the paths that Write would add, change or remove.
func (f Files) Differences(dir string) (paths []string) {
	for _, name := range append(slices.Sorted(maps.Keys(f)), f.leftovers(dir)...) {
		if text, err := os.ReadFile(filepath.Join(dir, name)); err != nil || string(text) != f[name] {
			paths = append(paths, filepath.Join(dir, name))
		}
	}
	return paths
}
