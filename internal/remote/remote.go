// Package remote puts an executor in another process.
//
// That process makes an [engine.NewWorker] and calls [Serve] on a connection,
// such as its standard input and output. The driver's process calls [Connect] on
// the other end, and hands the result to [engine.Drive].
//
// The connection carries the job's secret and is trusted: keep it private.
package remote

import (
	"context"
	"errors"
	"os"
	"slices"
	"syscall"

	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/block"
	"github.com/shufflebench/shufflebench/shuffle/engine"
	"github.com/shufflebench/shufflebench/shuffle/memory"
)

// A reply is an alias because net/rpc takes no unexported named type.
type reply[T any] = struct {
	Result  T
	Failure *failure
}

// nothing stands for an argument or a result that a call does not have.
type nothing = struct{}

// causes are the errors that errors.Is can still find after they have been sent.
var causes = []error{
	memory.ErrOutOfMemory, context.Canceled, context.DeadlineExceeded,
	block.ErrCorrupt, block.ErrMissing, os.ErrDeadlineExceeded,
	engine.ErrPermanent, syscall.ENOSPC, syscall.EDQUOT,
}

// A failure is an error in a form that can be sent.
type failure struct {
	Text   string
	Causes []string
	// Fetch is sent without its Err, which Unwrap rebuilds.
	Fetch *shuffle.FetchError
}

func failureOf(err error) *failure {
	if err == nil {
		return nil
	}
	f := &failure{Text: err.Error()}
	for _, cause := range causes {
		if errors.Is(err, cause) {
			f.Causes = append(f.Causes, cause.Error())
		}
	}
	if fetch, ok := errors.AsType[*shuffle.FetchError](err); ok {
		f.Fetch = new(*fetch)
		f.Fetch.Err = nil
	}
	return f
}

func (f *failure) Error() string { return f.Text }

func (f *failure) Is(target error) bool {
	return slices.Contains(causes, target) && slices.Contains(f.Causes, target.Error())
}

func (f *failure) Unwrap() error {
	if f.Fetch == nil {
		return nil
	}
	fetch := *f.Fetch
	fetch.Err = &failure{Text: f.Text, Causes: f.Causes}
	return &fetch
}
