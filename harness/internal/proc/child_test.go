package proc

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"
	"time"
)

func TestWhileStdinOpen(t *testing.T) {
	open, parent := io.Pipe()
	defer parent.Close() //nolint:errcheck // closing a pipe cannot fail
	own := errors.New("the work's own error")
	if err := WhileStdinOpen(t.Context(), open, time.Hour, func(context.Context) error { return own }); !errors.Is(err, own) {
		t.Errorf("with the input open: %v", err)
	}
	stops := func(ctx context.Context) error { <-ctx.Done(); return own }
	if err := WhileStdinOpen(t.Context(), strings.NewReader(""), time.Hour, stops); !errors.Is(err, own) {
		t.Errorf("with the input closed: %v", err)
	}
	stuck := func(context.Context) error { <-t.Context().Done(); return nil }
	if err := WhileStdinOpen(t.Context(), strings.NewReader(""), 0, stuck); !errors.Is(err, ErrAbandoned) {
		t.Errorf("with work that will not stop: %v", err)
	}
}
