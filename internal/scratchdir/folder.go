package scratchdir

import (
	"cmp"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// An FS makes and removes folders, as package os does.
type FS interface {
	MkdirTemp(dir, pattern string) (string, error)
	RemoveAll(dir string) error
}

// A Folder is a temporary folder that only its user can enter. Its process holds
// a lock on it, which the system drops however the process ends. That is how
// [New] tells the folders of killed runs from those of live ones.
type Folder struct {
	Path string
	fs   FS
	lock int // a descriptor, or -1
}

// folderPrefix names the host, since a lock may not reach others that share the disk.
var folderPrefix = sync.OnceValue(func() string {
	host, _ := os.Hostname() // on failure the name is empty, which also serves
	return fmt.Sprintf("shufflebench-scratch-%08x-", crc32.ChecksumIEEE([]byte(host)))
})

// New makes a folder under parent, or under [Default] if that is empty.
// It first removes those that this user's killed runs left there.
func New(files FS, parent string) (*Folder, error) {
	parent = cmp.Or(parent, Default())
	Sweep(parent)
	path, err := files.MkdirTemp(parent, folderPrefix())
	if err != nil {
		return nil, err
	}
	lock, err := openFolder(path)
	switch {
	case err == nil:
		_ = unix.Flock(lock, unix.LOCK_EX|unix.LOCK_NB) // where there are no locks, Sweep removes nothing
	case !errors.Is(err, fs.ErrNotExist): // which an FS that is not on disk gives
		return nil, errors.Join(&fs.PathError{Op: "open", Path: path, Err: err}, files.RemoveAll(path))
	}
	return &Folder{path, files, lock}, nil
}

// Remove deletes the folder with all that it holds.
func (f *Folder) Remove() error {
	err := f.fs.RemoveAll(f.Path)
	if f.lock >= 0 {
		err, f.lock = errors.Join(err, unix.Close(f.lock)), -1
	}
	return err
}

func openFolder(path string) (fd int, err error) {
	for err = unix.EINTR; errors.Is(err, unix.EINTR); {
		fd, err = unix.Open(path, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	}
	return fd, err
}

// Sweep removes the folders that this user's killed runs left under parent. What
// it cannot read or remove, it leaves: that is no reason to stop this run.
func Sweep(parent string) {
	parent = cmp.Or(parent, Default())
	dir, err := os.Open(parent)
	if err != nil {
		return
	}
	names, _ := dir.Readdirnames(0)
	_ = dir.Close()
	for _, name := range names {
		if number, ok := strings.CutPrefix(name, folderPrefix()); ok && number != "" && strings.Trim(number, "0123456789") == "" {
			removeAbandoned(filepath.Join(parent, name))
		}
	}
}

func removeAbandoned(path string) {
	fd, err := openFolder(path)
	if err != nil {
		return
	}
	dir := os.NewFile(uintptr(fd), path)
	defer func() { _ = dir.Close() }()
	if lockIfAbandoned(dir) {
		_ = os.RemoveAll(path)
	}
}

// lockIfAbandoned reports whether dir's path names a folder of this user's that no run holds.
func lockIfAbandoned(dir *os.File) bool {
	opened, err := dir.Stat()
	if err != nil || int(opened.Sys().(*syscall.Stat_t).Uid) != os.Geteuid() {
		return false
	}
	// A new folder may not be locked yet, but then it is still empty.
	if names, _ := dir.Readdirnames(1); len(names) == 0 && time.Since(opened.ModTime()) < time.Minute {
		return false
	}
	if unix.Flock(int(dir.Fd()), unix.LOCK_EX|unix.LOCK_NB) != nil {
		return false
	}
	// The gate reuses names, so by now the path may be a live run's.
	current, err := os.Lstat(dir.Name())
	return err == nil && os.SameFile(opened, current)
}
