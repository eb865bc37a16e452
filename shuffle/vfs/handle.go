package vfs

import (
	"container/list"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"sync/atomic"
)

// A Handle is a file in a [Scratch]. It is opened whenever it is needed, and
// goroutines may share it.
type Handle struct {
	scratch  *Scratch
	kind     string
	number   int64
	reserved atomic.Int64

	// The scratch folder's lock guards the rest.
	file  File
	idle  *list.Element
	users int
}

// Name is the file's path.
func (h *Handle) Name() string {
	return filepath.Join(h.scratch.folder.Path, h.kind+"-"+strconv.FormatInt(h.number, 10))
}

// Use calls f with the file open.
func (h *Handle) Use(f func(File) error) error {
	file, err := h.acquire(0)
	if err != nil {
		return err
	}
	defer h.release()
	return f(file)
}

// ReadAt fills p. A file that is too short gives [io.ErrUnexpectedEOF].
func (h *Handle) ReadAt(p []byte, offset int64) error {
	return h.Use(func(f File) error {
		n, err := f.ReadAt(p, offset)
		switch {
		case n == len(p):
			return nil
		case errors.Is(err, io.EOF):
			return fmt.Errorf("%s ends before byte %d: %w", h.Name(), offset+int64(len(p)), io.ErrUnexpectedEOF)
		}
		return err
	})
}

// WriteAt writes all of p.
func (h *Handle) WriteAt(p []byte, offset int64) error {
	return h.Use(func(f File) error {
		h.reserveAhead(f, offset+int64(len(p)))
		_, err := f.WriteAt(p, offset)
		return err
	})
}

// reserveAhead allocates disk for a large file a quarter of its size at a time,
// which is faster than letting the file system do so page by page.
func (h *Handle) reserveAhead(f File, end int64) {
	const least, mostAhead = 2 << 20, 64 << 20
	from, to := h.reserved.Load(), end+min(end/4, mostAhead)
	if end >= least && end > from && h.reserved.CompareAndSwap(from, to) {
		from = max(from, end-mostAhead)
		preallocate(f, from, to-from)
	}
}

// Remove deletes a file that nobody is using.
func (h *Handle) Remove() error {
	var err error
	h.scratch.mu.Lock()
	if h.idle != nil {
		err = h.closeIdle()
	}
	h.scratch.mu.Unlock()
	return errors.Join(err, h.scratch.fs.Remove(h.Name()))
}

func (h *Handle) acquire(flag int) (File, error) {
	s := h.scratch
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil, os.ErrClosed
	}
	if h.file == nil {
		s.shrink(s.maxOpen - 1)
	}
	if s.closeErr != nil {
		return nil, s.closeErr
	}
	if h.file == nil {
		if err := h.open(flag); err != nil {
			return nil, err
		}
	}
	if h.idle != nil {
		s.idle.Remove(h.idle)
		h.idle = nil
	}
	h.users++
	return h.file, nil
}

// open releases the lock while it opens the file, so that other tasks do not wait for the disk.
func (h *Handle) open(flag int) error {
	s := h.scratch
	s.open++
	s.mu.Unlock()
	file, err := s.fs.OpenFile(h.Name(), os.O_RDWR|flag, 0o600)
	s.mu.Lock()
	if err == nil && h.file == nil {
		h.file = file
		return nil
	}
	s.open--
	if err == nil {
		return file.Close() // another goroutine got there first
	}
	return err
}

func (h *Handle) release() {
	s := h.scratch
	s.mu.Lock()
	defer s.mu.Unlock()
	if h.users--; h.users == 0 {
		h.idle = s.idle.PushBack(h)
	}
}

func (h *Handle) closeIdle() error {
	s, file := h.scratch, h.file
	s.idle.Remove(h.idle)
	s.open--
	h.file, h.idle = nil, nil
	return file.Close()
}
