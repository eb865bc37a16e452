package proc

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"
)

// ErrAbandoned matches the error of [WhileStdinOpen] when the work did not stop in time.
var ErrAbandoned = errors.New("the work did not stop")

// WhileStdinOpen is the child's side of [Command.HoldStdin]. It returns the result of work,
// whose context it cancels if stdin closes, since the parent has then gone. Cancelled work
// has the grace period to return. After that it is left running, and the caller must exit.
func WhileStdinOpen(ctx context.Context, stdin io.Reader, grace time.Duration, work func(context.Context) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() {
		_, _ = io.Copy(io.Discard, stdin) // a read error means the same as the end
		cancel(errors.New("standard input closed before the work was done"))
	}()
	done := make(chan error, 1)
	go func() { done <- work(ctx) }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
	}
	select {
	case err := <-done:
		return err
	case <-time.After(grace):
		return fmt.Errorf("%w; %w", context.Cause(ctx), ErrAbandoned)
	}
}
