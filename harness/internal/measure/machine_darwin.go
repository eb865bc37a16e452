package measure

import "golang.org/x/sys/unix"

func cpuName() string {
	name, _ := unix.Sysctl("machdep.cpu.brand_string") // without it, the name is unknown
	return name
}

func fileSystemName(stat *unix.Statfs_t) string { return unix.ByteSliceToString(stat.Fstypename[:]) }
