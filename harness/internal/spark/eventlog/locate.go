package eventlog

import (
	"archive/zip"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A part is one of a log's files.
type part struct {
	name string
	open func() (fs.File, error)
}

// readPath reads the log that a user named.
func (b *builder) readPath(ctx context.Context, name string) error {
	switch info, err := os.Stat(name); {
	case err != nil && strings.Contains(name, "://"):
		return fmt.Errorf("%s is not a local path: copy the log to this machine first", name)
	case err != nil:
		return err
	case info.IsDir():
		return b.readFolder(ctx, os.DirFS(name), name, ".")
	case strings.EqualFold(filepath.Ext(name), ".zip"):
		archive, err := zip.OpenReader(name)
		if err != nil {
			return fmt.Errorf("%s: %w; download it again", name, err)
		}
		return errors.Join(b.readFolder(ctx, archive, name, "."), archive.Close())
	}
	return b.readParts(ctx, part{name, func() (fs.File, error) { return os.Open(name) }})
}

var (
	rolledName = regexp.MustCompile(`^events_(\d{1,18})_`)
	// Databricks writes to eventlog, and renames it to eventlog-2026-01-31--10-00.gz when it rolls.
	databricksName = regexp.MustCompile(`^eventlog(-\d{4}-\d\d-\d\d--[\d-]+)?(\.gz)?$`)
)

type rolled struct {
	part
	number  int64
	compact bool
}

// readFolder reads the one log in a folder.
func (b *builder) readFolder(ctx context.Context, files fs.FS, root, dir string) error {
	shown := filepath.Join(root, dir)
	entries, err := fs.ReadDir(files, dir)
	if err != nil {
		return fmt.Errorf("%s: %w", shown, err)
	}
	// Hadoop leaves hidden checksum files beside a log, and macOS adds a folder to a zip.
	entries = slices.DeleteFunc(entries, func(e fs.DirEntry) bool { return strings.HasPrefix(e.Name(), ".") || e.Name() == "__MACOSX" })
	partOf := func(e fs.DirEntry) part {
		return part{filepath.Join(shown, e.Name()), func() (fs.File, error) { return files.Open(path.Join(dir, e.Name())) }}
	}
	var series []rolled
	var dated, current []part // entries come sorted by name, and so by date
	for _, e := range entries {
		switch match := databricksName.FindStringSubmatch(e.Name()); {
		case match == nil || e.IsDir():
		case match[1] == "":
			current = append(current, partOf(e))
		default:
			dated = append(dated, partOf(e))
		}
		// The history server writes a compacted file as .compact.inprogress, and then renames it.
		if match := rolledName.FindStringSubmatch(e.Name()); match != nil && !strings.HasSuffix(e.Name(), ".compact.inprogress") {
			number, _ := strconv.ParseInt(match[1], 10, 64) // it is at most 18 digits
			series = append(series, rolled{partOf(e), number, strings.HasSuffix(e.Name(), ".compact")})
		}
	}
	switch {
	case len(series) > 0:
		return b.readRolled(ctx, series)
	case len(dated) > 0:
		return b.readParts(ctx, slices.Concat(dated, current)...)
	case len(entries) == 0:
		return fmt.Errorf("%s holds no event log", shown)
	case len(entries) > 1:
		return fmt.Errorf("%s holds %d files or folders: name one log, such as %s", shown, len(entries), partOf(entries[0]).name)
	case entries[0].IsDir():
		return b.readFolder(ctx, files, root, path.Join(dir, entries[0].Name()))
	}
	return b.readParts(ctx, partOf(entries[0]))
}

// readRolled reads as Spark does: by number, from the last compacted file, which replaces all up to its own number.
func (b *builder) readRolled(ctx context.Context, series []rolled) error {
	slices.SortFunc(series, func(x, y rolled) int { return cmp.Compare(x.number, y.number) })
	var parts []part
	next := int64(1)
	for _, last := range slices.Backward(series) {
		if last.compact {
			series = slices.DeleteFunc(series, func(r rolled) bool { return r.number <= last.number })
			parts, next = []part{last.part}, last.number+1
			b.Notes = append(b.Notes, fmt.Sprintf("The history server compacted files 1 to %d, which drops the jobs that had ended.", last.number))
			break
		}
	}
	for _, r := range series {
		switch {
		case r.number < next && len(parts) > 0:
			return fmt.Errorf("%s and %s have the same number: keep one", parts[len(parts)-1].name, r.name)
		case r.number > next:
			b.Notes = append(b.Notes, missingFiles(next, r.number-1))
		}
		parts, next = append(parts, r.part), r.number+1
	}
	return b.readParts(ctx, parts...)
}

func missingFiles(first, last int64) string {
	if first == last {
		return fmt.Sprintf("File %d of the rolling log is missing.", first)
	}
	return fmt.Sprintf("Files %d to %d of the rolling log are missing.", first, last)
}
