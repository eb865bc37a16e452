//go:build !linux

package transport

func stopPacing(uintptr) {}
