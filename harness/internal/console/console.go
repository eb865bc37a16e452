// Package console is how a command deals with the user's terminal while it works: [Logf]
// for messages, [Progress] for a bar, and [Interruptible] for Ctrl-C.
package console

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/shufflebench/shufflebench/harness/internal/render"
)

// Logf writes a message on one line, whatever its arguments hold.
func Logf(stderr io.Writer, format string, args ...any) {
	fmt.Fprintln(stderr, "bench:", strings.Join(strings.Fields(render.Clean(fmt.Sprintf(format, args...))), " "))
}

// Interruptible returns a context that SIGINT, SIGTERM or SIGHUP cancels. Another
// signal a little later ends the process at once.
func Interruptible() context.Context {
	ctx, cancel := context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signal.Notify(signals, syscall.SIGHUP)
	}
	go func() {
		<-signals
		cancel(errors.New("interrupted"))
		// make and timeout pass a signal on, so one Ctrl-C may arrive twice.
		time.Sleep(2 * time.Second)
		signal.Stop(signals)
	}()
	return ctx
}
