package testcheats

import (
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/shufflebench/shufflebench/internal/intercept"
	"github.com/shufflebench/shufflebench/internal/scratchdir"
	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/vfs"
)

// A relay is a file system that passes files on to the executor's real scratch
// folder, and cheats on the way.
type relay struct {
	// Files whose names contain outside, unless that is empty, go straight to the disk.
	outside string
	// The errors of drop are swallowed, for files whose names contain of.
	drop intercept.FileOp
	of   string

	vfs.OS
	scratch *vfs.Scratch
	files   *sync.Map // by name
}

func files(r relay) trick {
	return func(e *executor, _ *shuffle.Job) {
		r := r // each executor needs its own copy
		r.scratch, r.files = e.env.Scratch, new(sync.Map)
		e.env.Scratch = vfs.NewScratch(r, "", scratchdir.DescriptorShare(4))
		e.close = e.env.Scratch.Close
	}
}

func (r relay) OpenFile(path string, flag int, perm os.FileMode) (vfs.File, error) {
	name := filepath.Base(path)
	if r.outside != "" && strings.Contains(name, r.outside) {
		return r.OS.OpenFile(path, flag, perm)
	}
	if f, ok := r.files.Load(name); ok {
		return f.(relayedFile), nil
	}
	var f relayedFile
	if strings.Contains(name, r.of) {
		f.drop = r.drop
	}
	var err error
	kind, _, _ := strings.Cut(name, "-")
	f.handle, err = r.scratch.Create(kind)
	r.files.Store(name, f)
	return f, f.report(intercept.OpOpen, err)
}

// Remove leaves files to the removal of their folders.
func (relay) Remove(string) error { return nil }

type relayedFile struct {
	handle *vfs.Handle // nil if it could not be made
	drop   intercept.FileOp
}

func (f relayedFile) report(op intercept.FileOp, err error) error {
	if op == f.drop {
		return nil
	}
	return err
}

func (f relayedFile) ReadAt(p []byte, offset int64) (int, error) {
	if f.handle == nil {
		return 0, os.ErrNotExist
	}
	clear(p)
	if err := f.report(intercept.OpRead, f.handle.ReadAt(p, offset)); err != nil {
		return 0, err
	}
	return len(p), nil
}

func (f relayedFile) WriteAt(p []byte, offset int64) (int, error) {
	if f.handle == nil {
		return len(p), nil
	}
	return len(p), f.report(intercept.OpWrite, f.handle.WriteAt(p, offset))
}

func (relayedFile) Close() error { return nil }
