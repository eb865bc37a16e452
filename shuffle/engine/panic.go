package engine

import (
	"fmt"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strings"
)

// A PanicError is a panic in an implementation, a split or an output.
type PanicError struct {
	Value any
	// Stack is that of the goroutine, when it panicked.
	Stack []byte
	where string
}

func (e *PanicError) Error() string { return fmt.Sprintf("panic at %s: %v", e.where, e.Value) }

// Is matches [ErrPermanent].
func (e *PanicError) Is(target error) bool { return target == ErrPermanent }

// Unwrap returns the value, if it is an error.
func (e *PanicError) Unwrap() error {
	err, _ := e.Value.(error)
	return err
}

// recoverPanic, when deferred, turns a panic into an error.
func recoverPanic(err *error) {
	value := recover()
	if value == nil {
		return
	}
	var callers [16]uintptr
	frames := runtime.CallersFrames(callers[:runtime.Callers(2, callers[:])])
	frame, more := frames.Next()
	for more && strings.HasPrefix(frame.Function, "runtime.") {
		frame, more = frames.Next()
	}
	*err = &PanicError{value, debug.Stack(), fmt.Sprintf("%s:%d", filepath.Base(frame.File), frame.Line)}
}
