package harness

import (
	"cmp"
	"fmt"
	"runtime"
	"time"

	"golang.org/x/sys/unix"
)

// A Machine is where a run was measured.
type Machine struct {
	OS    string `json:"os"`
	Arch  string `json:"arch"`
	CPU   string `json:"cpu"`
	Cores int    `json:"cores"`
	// FileSystem holds the scratch files.
	FileSystem string    `json:"file_system"`
	Time       time.Time `json:"time"`
}

// ScratchInMemory reports whether scratch files never reached a disk.
func (m Machine) ScratchInMemory() bool { return m.FileSystem == "tmpfs" || m.FileSystem == "ramfs" }

// ThisMachine describes the machine, with its scratch files in dir.
func ThisMachine(dir string) (Machine, error) {
	machine, _, err := describeMachine(dir)
	return machine, err
}

// describeMachine also gives the bytes that are free in dir.
func describeMachine(dir string) (Machine, int64, error) {
	var stat unix.Statfs_t
	if err := unix.Statfs(dir, &stat); err != nil {
		return Machine{}, 0, fmt.Errorf("%s: %w", dir, err)
	}
	return Machine{
		OS: runtime.GOOS, Arch: runtime.GOARCH, CPU: cmp.Or(cpuName(), "unknown"), Cores: runtime.GOMAXPROCS(0),
		FileSystem: fileSystemName(&stat), Time: time.Now().UTC().Truncate(time.Second),
	}, int64(stat.Bavail * uint64(stat.Bsize)), nil
}
