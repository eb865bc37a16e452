package measure

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

func cpuName() string {
	info, _ := os.ReadFile("/proc/cpuinfo") // without it, the name is unknown
	for line := range strings.Lines(string(info)) {
		if key, name, _ := strings.Cut(line, ":"); strings.TrimSpace(key) == "model name" {
			return strings.TrimSpace(name)
		}
	}
	return ""
}

func fileSystemName(stat *unix.Statfs_t) string {
	const zfsMagic = 0x2fc12fc1
	magic := uint32(stat.Type)
	if name, ok := map[uint32]string{
		unix.EXT4_SUPER_MAGIC: "ext4", unix.XFS_SUPER_MAGIC: "xfs", unix.BTRFS_SUPER_MAGIC: "btrfs", zfsMagic: "zfs",
		unix.F2FS_SUPER_MAGIC: "f2fs", unix.OVERLAYFS_SUPER_MAGIC: "overlayfs", unix.NFS_SUPER_MAGIC: "nfs",
		unix.FUSE_SUPER_MAGIC: "fuse", unix.V9FS_MAGIC: "9p", unix.TMPFS_MAGIC: "tmpfs", unix.RAMFS_MAGIC: "ramfs",
	}[magic]; ok {
		return name
	}
	return fmt.Sprintf("type %#x", magic)
}
