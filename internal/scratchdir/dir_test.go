package scratchdir

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestScratchGoesToADiskByDefault(t *testing.T) {
	const memory = "/dev/shm"
	mounts, _ := os.ReadFile("/proc/self/mounts")
	disk := t.TempDir()
	if !strings.Contains(string(mounts), " "+memory+" tmpfs ") || inMemory(disk) {
		t.Skip("this needs one folder in memory and one on a disk")
	}
	for _, c := range []struct{ first, second, want string }{
		{memory, disk, disk},
		{disk, memory, disk},
		{memory, filepath.Join(disk, "missing"), memory},
	} {
		if got := firstOnDisk(c.first, c.second); got != c.want {
			t.Errorf("of %s and %s it chose %s", c.first, c.second, got)
		}
	}
	t.Setenv("TMPDIR", memory)
	if got := Default(); got != memory {
		t.Errorf("it chose %s over TMPDIR", got)
	}
}
