package measure

import (
	"context"
	"errors"
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/shufflebench/shufflebench/harness"
	"github.com/shufflebench/shufflebench/internal/dataset/answer"
	"github.com/shufflebench/shufflebench/shuffle/memory"
)

func TestSampleOf(t *testing.T) {
	// A read that is cut short at the timeout fails with an error of its own.
	timedOut := SampleRequest{Timeout: time.Millisecond}.WithinTimeout(t.Context(), func(ctx context.Context) error {
		<-ctx.Done()
		return os.ErrDeadlineExceeded
	})
	for _, c := range []struct {
		err    error
		status harness.Status
		detail string
	}{
		{nil, harness.OK, ""},
		{timedOut, harness.TimedOut, "a sample took over 1ms; raise --timeout"},
		{fmt.Errorf("%w: a row is missing", answer.ErrWrong), harness.WrongOutput, "a row is missing"},
		{fmt.Errorf("map 3: %w", memory.ErrOutOfMemory), harness.OutOfMemory, "map 3: " + memory.ErrOutOfMemory.Error()},
		{errors.New("no"), harness.Failed, "no"},
	} {
		if got := SampleOf(c.err); got.Status != c.status || got.Detail != c.detail {
			t.Errorf("%v gave %s: %s", c.err, got.Status, got.Detail)
		}
	}
}
