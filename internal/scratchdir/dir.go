// Package scratchdir chooses where scratch files go, and makes private folders
// there that are cleaned up even if their process is killed.
package scratchdir

import (
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// Default is where scratch files go unless a folder is named: $TMPDIR if that
// is set. Otherwise it is /tmp or, if that is in memory, /var/tmp, since spilling
// to memory would defeat a budget.
func Default() string {
	if dir := os.Getenv("TMPDIR"); dir != "" {
		return dir
	}
	return firstOnDisk(os.TempDir(), "/var/tmp")
}

// firstOnDisk falls back on the first folder.
func firstOnDisk(dirs ...string) string {
	for _, dir := range dirs {
		if Check(dir) == nil && !inMemory(dir) {
			return dir
		}
	}
	return dirs[0]
}

func inMemory(dir string) bool {
	const tmpfs, ramfs = 0x01021994, 0x858458f6 // Linux's numbers; macOS's types are all small
	var stat unix.Statfs_t
	return unix.Statfs(dir, &stat) == nil && (uint32(stat.Type) == tmpfs || uint32(stat.Type) == ramfs)
}

// Check reports why a scratch folder cannot be made under dir, without making one.
func Check(dir string) error {
	// The slash makes anything but a folder fail.
	if err := unix.Access(dir+"/", unix.W_OK|unix.X_OK); err != nil {
		return &fs.PathError{Op: "cannot keep scratch files in", Path: dir, Err: err}
	}
	return nil
}

// DescriptorShare is how many files each of the given number of scratch folders may
// keep open. It leaves room for sockets and for the program's own files.
func DescriptorShare(folders int) int {
	limit := unix.Rlimit{Cur: 256}
	_ = unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) // on failure, assume the lowest common limit
	return max((int(min(limit.Cur, 1<<20))-56)*3/4/folders, 1)
}
