// Package vfs is how executors reach the file system.
//
// Each executor has a [Scratch], its private folder. [Scratch.Create] makes a file
// there and returns a [Handle] to read, write and remove it. Handles share a
// bounded set of descriptors, so a design may keep more files than the process
// may open. The engine removes the folder when the job ends.
//
// A Scratch is on an [FS], the few operations that a shuffle needs. [OS] is the
// real one. Give the engine another to watch or fail those operations.
package vfs

import (
	"io"
	"os"
)

// An FS is a file system. Its methods are those of package os.
type FS interface {
	MkdirTemp(dir, pattern string) (string, error)
	OpenFile(name string, flag int, perm os.FileMode) (File, error)
	Remove(name string) error
	RemoveAll(dir string) error
}

// A File is an open file. One that the kernel can send from also implements
// [syscall.Conn].
type File interface {
	io.ReaderAt
	io.WriterAt
	io.Closer
}

// OS is the operating system's file system.
type OS struct{}

// MkdirTemp implements [FS].
func (OS) MkdirTemp(dir, pattern string) (string, error) { return os.MkdirTemp(dir, pattern) }

// OpenFile implements [FS].
func (OS) OpenFile(name string, flag int, perm os.FileMode) (File, error) {
	f, err := os.OpenFile(name, flag, perm)
	if err != nil {
		return nil, err
	}
	return f, nil
}

// Remove implements [FS].
func (OS) Remove(name string) error { return os.Remove(name) }

// RemoveAll implements [FS].
func (OS) RemoveAll(dir string) error { return os.RemoveAll(dir) }
