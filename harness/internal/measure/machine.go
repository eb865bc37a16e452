package measure

import (
	"cmp"
	"fmt"
	"runtime"
	"time"

	"golang.org/x/sys/unix"

	"github.com/shufflebench/shufflebench/harness"
)

// ThisMachine describes the machine, with its scratch files in dir.
func ThisMachine(dir string) (harness.Machine, error) {
	var stat unix.Statfs_t
	if err := unix.Statfs(dir, &stat); err != nil {
		return harness.Machine{}, fmt.Errorf("%s: %w", dir, err)
	}
	return harness.Machine{
		OS: runtime.GOOS, Arch: runtime.GOARCH, CPU: cmp.Or(cpuName(), "unknown"), Cores: runtime.GOMAXPROCS(0),
		FileSystem: fileSystemName(&stat), Time: time.Now().UTC().Truncate(time.Second),
	}, nil
}
