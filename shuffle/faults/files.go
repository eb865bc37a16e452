package faults

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"syscall"

	"github.com/shufflebench/shufflebench/shuffle/vfs"
)

type faultyFS struct {
	vfs.FS
	*injector
}

func (f faultyFS) OpenFile(name string, flag int, perm os.FileMode) (vfs.File, error) {
	if err := f.failure("open", name); err != nil {
		return nil, err
	}
	file, err := f.FS.OpenFile(name, flag, perm)
	if err != nil {
		return nil, err
	}
	return faultyFile{file, f.injector, name}, nil
}

func (in *injector) failure(op, name string) error {
	if _, faulty := in.draw(kindIO, in.fileOps.Add(1)); !faulty {
		return nil
	}
	in.tally.counts[kindIO].Add(1)
	return &fs.PathError{Op: op, Path: name, Err: ErrInjected}
}

type faultyFile struct {
	vfs.File
	*injector
	name string
}

func (f faultyFile) ReadAt(p []byte, offset int64) (int, error) {
	if err := f.failure("read", f.name); err != nil {
		return 0, err
	}
	return f.File.ReadAt(p, offset)
}

// WriteAt writes half before it fails, as a real disk may.
func (f faultyFile) WriteAt(p []byte, offset int64) (int, error) {
	if err := f.failure("write", f.name); err != nil {
		n, _ := f.File.WriteAt(p[:len(p)/2], offset)
		return n, err
	}
	if random, faulty := f.draw(kindRot, f.fileOps.Add(1)); faulty && len(p) > 0 {
		f.tally.counts[kindRot].Add(1)
		p = slices.Clone(p)
		p[random.IntN(len(p))] ^= 0xff
	}
	return f.File.WriteAt(p, offset)
}

// SyscallConn lets the kernel go on sending from the file, so that no design
// loses its zero copy. Those reads cannot be made to fail.
func (f faultyFile) SyscallConn() (syscall.RawConn, error) {
	if conn, ok := f.File.(syscall.Conn); ok {
		return conn.SyscallConn()
	}
	return nil, errors.ErrUnsupported
}
