// Package output writes the files that a command's flags name.
//
// Call [Check] before any work, to refuse a [Target] that cannot be written or that would
// harm an input. [Write] then writes a file whole, or not at all.
package output

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"syscall"

	"github.com/shufflebench/shufflebench/internal/folder"
)

// A destination is where an output's path leads.
type destination struct {
	// path is absolute and free of links, unless it names a descriptor, as /dev/fd/3 does.
	path string
	// info is nil if nothing is there yet.
	info fs.FileInfo
	// fd is the open descriptor that leads there, or -1.
	fd int
}

// destinationOf follows links, also to a file that does not exist yet. "-" is standard output.
func destinationOf(path string) (destination, error) {
	if path == "-" {
		path = "/dev/stdout"
	}
	info, err := os.Stat(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return destination{}, err
	}
	d := destination{info: info, fd: -1}
	descriptors, _ := filepath.EvalSymlinks("/dev/fd") // Without it, no path is a descriptor's.
	for {
		dir, name := filepath.Split(path)
		if dir, err = folder.Resolve(dir); err != nil {
			return d, err
		}
		d.path = filepath.Join(dir, name)
		if fd, err := strconv.Atoi(name); err == nil && dir == descriptors {
			d.fd = fd
			break
		}
		if path, err = os.Readlink(d.path); err != nil {
			break
		}
		if !filepath.IsAbs(path) {
			path = dir + "/" + path
		}
	}
	// A file that the shell opened for us must not be replaced under it.
	if d.isOpenAs(os.Stdout) {
		d.fd = syscall.Stdout
	} else if d.isOpenAs(os.Stderr) {
		d.fd = syscall.Stderr
	}
	return d, nil
}

func (d destination) isOpenAs(f *os.File) bool {
	info, err := f.Stat()
	return err == nil && os.SameFile(info, d.info) && !d.isDevice()
}

// isDevice matches a terminal or /dev/null, which holds nothing that could be lost.
func (d destination) isDevice() bool { return d.info != nil && d.info.Mode()&fs.ModeCharDevice != 0 }

// isStream reports whether the destination is appended to, and not replaced.
func (d destination) isStream() bool { return d.fd >= 0 || d.info != nil && !d.info.Mode().IsRegular() }

// probe tries the destination, so that a bad one is refused before a long run.
func (d destination) probe() error {
	switch {
	case d.info != nil && d.info.IsDir():
		return syscall.EISDIR
	case d.fd >= 0:
		_, err := syscall.Write(d.fd, nil)
		return err
	case d.isStream():
		return nil
	}
	temp, err := d.createBeside()
	if err != nil {
		return err
	}
	return errors.Join(temp.Close(), os.Remove(temp.Name()))
}

func (d destination) createBeside() (*os.File, error) {
	return os.OpenFile(filepath.Join(filepath.Dir(d.path), ".bench-"+rand.Text()), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
}

func (d destination) openStream() (*os.File, error) {
	if d.fd < 0 {
		return os.OpenFile(d.path, os.O_WRONLY|os.O_APPEND, 0)
	}
	// Opening the path again would not share the descriptor's offset.
	fd, err := syscall.Dup(d.fd)
	return os.NewFile(uintptr(fd), d.path), err
}

// IsStdout reports whether a path leads to standard output.
func IsStdout(path string) bool {
	d, err := destinationOf(path)
	return err == nil && d.fd == syscall.Stdout
}

// Write replaces a file only once all of its content is written. It appends
// to a descriptor, a pipe or a device.
func Write(path string, write func(io.Writer) error) error {
	d, err := destinationOf(path)
	if err != nil {
		return err
	}
	if d.isStream() {
		f, err := d.openStream()
		if err != nil {
			return err
		}
		return errors.Join(write(f), f.Close())
	}
	temp, err := d.createBeside()
	if err != nil {
		return err
	}
	if d.info != nil {
		err = temp.Chmod(d.info.Mode().Perm())
	}
	if err = errors.Join(err, write(temp), temp.Close()); err == nil {
		err = os.Rename(temp.Name(), d.path)
	}
	if err != nil {
		return errors.Join(fmt.Errorf("writing %s: %w", path, err), os.Remove(temp.Name()))
	}
	return nil
}

// WriteBytes is [Write] for content that is in memory.
func WriteBytes(path string, data []byte) error {
	return Write(path, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}
