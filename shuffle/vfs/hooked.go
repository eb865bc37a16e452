package vfs

import (
	"errors"
	"os"
)

// An Op is a kind of file operation.
type Op string

// The operations that a hook sees.
const (
	OpMkdir     Op = "mkdir"
	OpOpen      Op = "open"
	OpRead      Op = "read"
	OpWrite     Op = "write"
	OpClose     Op = "close"
	OpRemove    Op = "remove"
	OpRemoveAll Op = "remove all"
)

// Hooked calls Hook before each operation on FS. If Hook returns an error, so
// does the operation; it then has no effect, except that Close still closes.
type Hooked struct {
	FS   FS
	Hook func(op Op, name string) error
}

// MkdirTemp implements [FS].
func (h Hooked) MkdirTemp(dir, pattern string) (string, error) {
	if err := h.Hook(OpMkdir, dir); err != nil {
		return "", err
	}
	return h.FS.MkdirTemp(dir, pattern)
}

// OpenFile implements [FS].
func (h Hooked) OpenFile(name string, flag int, perm os.FileMode) (File, error) {
	if err := h.Hook(OpOpen, name); err != nil {
		return nil, err
	}
	f, err := h.FS.OpenFile(name, flag, perm)
	if err != nil {
		return nil, err
	}
	return hookedFile{f, name, h.Hook}, nil
}

// Remove implements [FS].
func (h Hooked) Remove(name string) error {
	if err := h.Hook(OpRemove, name); err != nil {
		return err
	}
	return h.FS.Remove(name)
}

// RemoveAll implements [FS].
func (h Hooked) RemoveAll(dir string) error {
	if err := h.Hook(OpRemoveAll, dir); err != nil {
		return err
	}
	return h.FS.RemoveAll(dir)
}

type hookedFile struct {
	file File
	name string
	hook func(Op, string) error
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
