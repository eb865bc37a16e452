package intercept

import (
	"errors"
	"os"

	"github.com/shufflebench/shufflebench/shuffle/vfs"
)

// A FileOp is a kind of file operation.
type FileOp string

// The operations that a hook sees.
const (
	OpMkdir     FileOp = "mkdir"
	OpOpen      FileOp = "open"
	OpRead      FileOp = "read"
	OpWrite     FileOp = "write"
	OpClose     FileOp = "close"
	OpRemove    FileOp = "remove"
	OpRemoveAll FileOp = "remove all"
)

// Files calls Hook before each operation on FS. If Hook returns an error, so
// does the operation; it then has no effect, except that Close still closes.
type Files struct {
	FS   vfs.FS
	Hook func(op FileOp, name string) error
}

// MkdirTemp implements [vfs.FS].
func (h Files) MkdirTemp(dir, pattern string) (string, error) {
	if err := h.Hook(OpMkdir, dir); err != nil {
		return "", err
	}
	return h.FS.MkdirTemp(dir, pattern)
}

// OpenFile implements [vfs.FS].
func (h Files) OpenFile(name string, flag int, perm os.FileMode) (vfs.File, error) {
	if err := h.Hook(OpOpen, name); err != nil {
		return nil, err
	}
	f, err := h.FS.OpenFile(name, flag, perm)
	if err != nil {
		return nil, err
	}
	return hookedFile{f, name, h.Hook}, nil
}

// Remove implements [vfs.FS].
func (h Files) Remove(name string) error {
	if err := h.Hook(OpRemove, name); err != nil {
		return err
	}
	return h.FS.Remove(name)
}

// RemoveAll implements [vfs.FS].
func (h Files) RemoveAll(dir string) error {
	if err := h.Hook(OpRemoveAll, dir); err != nil {
		return err
	}
	return h.FS.RemoveAll(dir)
}

type hookedFile struct {
	file vfs.File
	name string
	hook func(FileOp, string) error
}

func (f hookedFile) ReadAt(p []byte, offset int64) (int, error) {
	if err := f.hook(OpRead, f.name); err != nil {
		return 0, err
	}
	return f.file.ReadAt(p, offset)
}

func (f hookedFile) WriteAt(p []byte, offset int64) (int, error) {
	if err := f.hook(OpWrite, f.name); err != nil {
		return 0, err
	}
	return f.file.WriteAt(p, offset)
}

func (f hookedFile) Close() error { return errors.Join(f.hook(OpClose, f.name), f.file.Close()) }
