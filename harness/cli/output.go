package cli

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// checkWritable fails now where writeWhole would fail after a long run.
func checkWritable(flag, path string) error {
	info, err := os.Stat(path)
	switch {
	case err == nil && info.IsDir():
		return fmt.Errorf("%s %s is a folder: name a file", flag, path)
	case err == nil && !info.Mode().IsRegular():
		return nil
	}
	temp, _, err := createBeside(path)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("%s %s cannot be written (%w): name a file in a folder that exists and is yours", flag, path, pathErr.Err)
	}
	return errors.Join(temp.Close(), os.Remove(temp.Name()))
}

// writeWhole replaces a file only once all of its content is written. A device
// or a pipe cannot be replaced, and is written to as it is.
func writeWhole(path string, write func(io.Writer) error) error {
	info, statErr := os.Stat(path)
	if statErr == nil && !info.Mode().IsRegular() {
		f, err := os.OpenFile(path, os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		return errors.Join(write(f), f.Close())
	}
	temp, target, err := createBeside(path)
	if err != nil {
		return err
	}
	if statErr == nil {
		err = temp.Chmod(info.Mode().Perm())
	}
	if err = errors.Join(err, write(temp), temp.Close()); err == nil {
		err = os.Rename(temp.Name(), target)
	}
	if err != nil {
		return errors.Join(fmt.Errorf("writing %s: %w", path, err), os.Remove(temp.Name()))
	}
	return nil
}

// createBeside makes a file that can be renamed to target, which is path with its links followed.
func createBeside(path string) (temp *os.File, target string, err error) {
	if target, err = filepath.EvalSymlinks(path); err != nil {
		target = path
	}
	temp, err = os.OpenFile(filepath.Join(filepath.Dir(target), ".bench-"+rand.Text()), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	return temp, target, err
}

// deliver copies a file that a worker made to where the user wants it.
func deliver(ctx context.Context, from, to string) error {
	f, err := os.Open(from)
	if err != nil {
		return err
	}
	err = writeWhole(to, func(w io.Writer) error {
		for ctx.Err() == nil {
			if _, err := io.CopyN(w, f, 16<<20); errors.Is(err, io.EOF) {
				return nil
			} else if err != nil {
				return err
			}
		}
		return context.Cause(ctx)
	})
	return errors.Join(err, f.Close(), os.Remove(from))
}

// sameFile reports whether two paths lead to one file, whether or not it exists yet.
func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	if errA == nil && errB == nil {
		return infoA.Mode().IsRegular() && os.SameFile(infoA, infoB)
	}
	return filepath.Clean(a) == filepath.Clean(b)
}
