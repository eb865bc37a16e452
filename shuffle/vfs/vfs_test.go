package vfs_test

import (
	"errors"
	"io"
	"os"
	"testing"

	"github.com/shufflebench/shufflebench/internal/intercept"
	"github.com/shufflebench/shufflebench/shuffle/vfs"
)

// useFiles writes and reads back more files than may be open.
func useFiles(s *vfs.Scratch) error {
	var files []*vfs.Handle
	for i := range 5 {
		f, err := s.Create("data")
		if err != nil {
			return err
		}
		if err := f.WriteAt([]byte{byte(i)}, 0); err != nil {
			return err
		}
		files = append(files, f)
	}
	for i, f := range files {
		got := []byte{0xff}
		if err := f.ReadAt(got, 0); err != nil {
			return err
		}
		if got[0] != byte(i) {
			return errors.New("read the wrong byte")
		}
	}
	return files[4].Remove()
}

func TestScratchBoundsDescriptors(t *testing.T) {
	open, peak := 0, 0
	fs := intercept.Files{FS: vfs.OS{}, Hook: func(op intercept.FileOp, _ string) error {
		open += map[intercept.FileOp]int{intercept.OpOpen: 1, intercept.OpClose: -1}[op]
		peak = max(peak, open)
		return nil
	}}
	s := vfs.NewScratch(fs, t.TempDir(), 2)
	if err := errors.Join(useFiles(s), s.Close()); err != nil || peak != 2 || open != 0 {
		t.Errorf("error %v, with at most %d files open and %d left", err, peak, open)
	}
}

func TestEveryFailureIsReportedAndCleanedUp(t *testing.T) {
	injected := errors.New("injected")
	for failAt := 0; ; failAt++ {
		dir, ops := t.TempDir(), 0
		s := vfs.NewScratch(intercept.Files{FS: vfs.OS{}, Hook: func(op intercept.FileOp, _ string) error {
			if op == intercept.OpRemoveAll {
				return nil
			}
			if ops++; ops-1 == failAt {
				return injected
			}
			return nil
		}}, dir, 2)
		err := errors.Join(useFiles(s), s.Close())
		if left, _ := os.ReadDir(dir); len(left) > 0 || errors.Is(err, injected) != (failAt < ops) {
			t.Fatalf("failing operation %d of %d: error %v, and %v left", failAt, ops, err, left)
		}
		if failAt >= ops {
			return
		}
	}
}

func TestShortAndClosedFilesAreErrors(t *testing.T) {
	s := vfs.NewScratch(vfs.OS{}, t.TempDir(), 2)
	f, err := s.Create("data")
	if err != nil {
		t.Fatal(err)
	}
	if err := f.ReadAt(make([]byte, 1), 0); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("reading past the end: %v", err)
	}
	if err := s.Close(); err != nil {
		t.Fatal(err)
	}
	if err := f.ReadAt(nil, 0); !errors.Is(err, os.ErrClosed) {
		t.Errorf("reading after removal: %v", err)
	}
}
