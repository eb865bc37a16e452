package measure

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/shufflebench/shufflebench/harness"
	"github.com/shufflebench/shufflebench/internal/dataset/answer"
	"github.com/shufflebench/shufflebench/shuffle/memory"
)

var errTimedOut = errors.New("raise --timeout")

// WithinTimeout calls work with a context that ends at the request's timeout. If work fails
// after the context has ended, its error is only a symptom, so the context's cause is returned.
func (r SampleRequest) WithinTimeout(ctx context.Context, work func(context.Context) error) error {
	if r.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, r.Timeout, fmt.Errorf("a sample took over %v; %w", r.Timeout, errTimedOut))
		defer cancel()
	}
	err := work(ctx)
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// SampleOf gives the status of a case that ended with this error, or with none. Every [Sampler] uses it.
func SampleOf(err error) Sample {
	switch {
	case err == nil:
		return Sample{Status: harness.OK}
	case errors.Is(err, errTimedOut):
		return Sample{Status: harness.TimedOut, Detail: err.Error()}
	case errors.Is(err, answer.ErrWrong):
		return Sample{Status: harness.WrongOutput, Detail: strings.TrimPrefix(err.Error(), answer.ErrWrong.Error()+": ")}
	case errors.Is(err, memory.ErrOutOfMemory):
		return Sample{Status: harness.OutOfMemory, Detail: err.Error()}
	}
	return Sample{Status: harness.Failed, Detail: err.Error()}
}
