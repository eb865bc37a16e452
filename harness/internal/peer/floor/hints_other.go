//go:build !linux

package floor

import "os"

func adviseHugePages([]byte) {}

func reserve(*os.File, int64) {}
