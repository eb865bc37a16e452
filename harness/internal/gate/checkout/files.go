package checkout

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// copyPath copies the file, link or folder at path in the folder from. It skips what is missing there,
// and what dest already has. Files keep their times, which make goes by.
func (t *Tree) copyPath(dest *os.Root, from, path string) error {
	return filepath.WalkDir(filepath.Join(from, path), func(source string, entry fs.DirEntry, err error) error {
		if err != nil {
			if errors.Is(err, fs.ErrNotExist) {
				return nil
			}
			return err
		}
		name, _ := within(from, source)
		if entry.IsDir() && t.isScratch(name) {
			return fs.SkipDir
		}
		if entry.IsDir() {
			return dest.MkdirAll(name, 0o777)
		}
		if err := dest.MkdirAll(filepath.Dir(name), 0o777); err != nil {
			return err
		}
		switch {
		case entry.Type().IsRegular():
			err = copyFile(dest, name, source)
		case entry.Type() == fs.ModeSymlink:
			err = t.copyLink(dest, name, source)
		}
		if errors.Is(err, fs.ErrExist) {
			return nil
		}
		return err
	})
}

func (t *Tree) copyLink(dest *os.Root, name, source string) error {
	target, err := os.Readlink(source)
	if err != nil {
		return err
	}
	if path, ok := within(t.origin, target); ok {
		target = filepath.Join(t.Root, path)
	}
	return dest.Symlink(target, name)
}

func copyFile(dest *os.Root, name, source string) error {
	in, err := os.Open(source)
	if err != nil {
		return err
	}
	defer in.Close() //nolint:errcheck // only read
	info, err := in.Stat()
	if err != nil {
		return err
	}
	out, err := dest.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(out, in)
	return errors.Join(err, out.Close(), dest.Chtimes(name, info.ModTime(), info.ModTime()))
}

// StartsWith tells whether a file's content starts with prefix. It reads no more than that.
func StartsWith(path, prefix string) (bool, error) {
	f, err := os.Open(path)
	if err != nil {
		return false, err
	}
	defer f.Close() //nolint:errcheck // only read
	text, err := io.ReadAll(io.LimitReader(f, int64(len(prefix))))
	return string(text) == prefix, err
}
