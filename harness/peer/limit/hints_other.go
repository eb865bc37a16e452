//go:build !linux

package limit

import "os"

func adviseHugePages([]byte) {}

func reserve(*os.File, int64) {}
