package vfs

import (
	"container/list"
	"errors"
	"os"
	"sync"

	"github.com/shufflebench/shufflebench/internal/scratchdir"
)

// A Scratch is a private temporary folder, which is made when its first file is. If
// its process is killed, the next Scratch under the same parent removes it.
type Scratch struct {
	fs      FS
	parent  string
	maxOpen int

	mu       sync.Mutex
	folder   *scratchdir.Folder
	made     int64
	open     int
	idle     list.List // of open handles that nobody is using, oldest first
	closeErr error     // from closing a descriptor to make room
	closed   bool
}

// NewScratch returns a folder under parent, that keeps at most maxOpen idle files
// open. An empty parent means $TMPDIR if that is set, and otherwise /tmp or, if
// /tmp is in memory, /var/tmp.
func NewScratch(fs FS, parent string, maxOpen int) *Scratch {
	return &Scratch{fs: fs, parent: parent, maxOpen: maxOpen}
}

// Create makes an empty file. Its name is kind and a number.
func (s *Scratch) Create(kind string) (*Handle, error) {
	h, err := s.name(kind)
	if err != nil {
		return nil, err
	}
	if _, err := h.acquire(os.O_CREATE | os.O_EXCL); err != nil {
		return nil, err
	}
	h.release()
	return h, nil
}

func (s *Scratch) name(kind string) (*Handle, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil, os.ErrClosed
	}
	if s.folder == nil {
		folder, err := scratchdir.New(s.fs, s.parent)
		if err != nil {
			return nil, err
		}
		s.folder = folder
	}
	s.made++
	return &Handle{scratch: s, kind: kind, number: s.made}, nil
}

// Close removes the folder with all its files. No file may be in use.
func (s *Scratch) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil
	}
	s.closed = true
	s.shrink(0)
	if s.folder == nil {
		return nil
	}
	return errors.Join(s.closeErr, s.folder.Remove())
}

// shrink closes idle files until at most keep are open. A failed close may
// mean lost writes, so it fails every later use of the folder.
func (s *Scratch) shrink(keep int) {
	for s.open > keep && s.idle.Len() > 0 {
		if err := s.idle.Front().Value.(*Handle).closeIdle(); s.closeErr == nil {
			s.closeErr = err
		}
	}
}
