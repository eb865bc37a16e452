//go:build !linux

package vfs

func preallocate(File, int64, int64) {}
