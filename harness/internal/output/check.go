package output

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/shufflebench/shufflebench/internal/folder"
)

// A Target is a file or a folder that a flag names. An empty path is none.
type Target struct {
	Flag, Path string
	// IsFolder says that the command makes files in Path, and Path too if need be.
	IsFolder bool
}

// A fileID identifies a file, whichever path leads to it. A file that does not exist yet is known by its path.
type fileID struct {
	device, inode uint64
	path          string
}

func idOf(info fs.FileInfo) fileID {
	stat := info.Sys().(*syscall.Stat_t)
	return fileID{device: uint64(stat.Dev), inode: stat.Ino} //nolint:unconvert // Dev is narrower on macOS
}

// An inputSet has the path of each file and folder that a command reads.
type inputSet map[fileID]string

// Check refuses, before any work, an output that cannot be written, that
// would replace an input or be read as one later, or that another output names too.
func Check(inputs []string, outputs ...Target) error {
	read := inputSet{}
	for _, input := range inputs {
		entries, _ := folder.List(input) // Reading the input reports this error.
		for _, e := range entries {
			if e.Info != nil {
				read[idOf(e.Info)] = e.Path
			}
		}
	}
	for _, f := range []*os.File{os.Stdout, os.Stderr} {
		if info, err := f.Stat(); err == nil && read[idOf(info)] != "" {
			return fmt.Errorf("%s is redirected to the input %s: choose another file", f.Name(), read[idOf(info)])
		}
	}
	taken := map[fileID]string{}
	for _, o := range outputs {
		if o.Path == "" {
			continue
		}
		var err error
		if o.IsFolder {
			err = read.checkFolder(o.Path)
		} else {
			err = read.checkFile(o, taken)
		}
		if errno, ok := errors.AsType[syscall.Errno](err); ok {
			err = fmt.Errorf("cannot be written (%w): choose a name in a folder that exists and is yours", errno)
		}
		if err != nil {
			return fmt.Errorf("%s %s %w", o.Flag, o.Path, err)
		}
	}
	return nil
}

func (read inputSet) checkFile(o Target, taken map[fileID]string) error {
	d, err := destinationOf(o.Path)
	if err != nil {
		return err
	}
	id := fileID{path: d.path}
	if d.info != nil {
		id = idOf(d.info)
	}
	switch {
	case read[id] != "":
		return fmt.Errorf("would replace the input %s: choose another name", read[id])
	case taken[id] != "" && (!d.isDevice() || d.fd >= 0):
		return fmt.Errorf("is also written by %s: choose another name", taken[id])
	}
	taken[id] = o.Flag
	if err := read.checkOutside(filepath.Dir(d.path)); err != nil {
		return err
	}
	return d.probe()
}

func (read inputSet) checkFolder(path string) error {
	if path == "-" {
		return errors.New("is standard output, which cannot hold several files: name a folder")
	}
	dir, err := folder.Resolve(path)
	for errors.Is(err, fs.ErrNotExist) && path != filepath.Dir(path) {
		path = filepath.Dir(path)
		dir, err = folder.Resolve(path)
	}
	if err = cmp.Or(err, read.checkOutside(dir)); err != nil {
		return err
	}
	return destination{path: filepath.Join(dir, "probe"), fd: -1}.probe()
}

// checkOutside fails if dir is, or lies within, an input folder. dir is absolute and free of links.
func (read inputSet) checkOutside(dir string) error {
	for ; ; dir = filepath.Dir(dir) {
		if info, err := os.Stat(dir); err == nil && read[idOf(info)] != "" {
			return fmt.Errorf("is within the input %s: choose a place outside it", read[idOf(info)])
		}
		if dir == filepath.Dir(dir) {
			return nil
		}
	}
}
