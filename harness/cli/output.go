package cli

import (
	"context"
	"errors"
	"io"
	"os"

	"github.com/shufflebench/shufflebench/harness/internal/output"
)

// writeOutput is [output.Write] for a path that may name the command's standard output.
func (a *app) writeOutput(path string, write func(io.Writer) error) error {
	if output.IsStdout(path) {
		return write(a.stdout)
	}
	return output.Write(path, write)
}

// deliver copies a file that a worker made to where the user wants it.
func (a *app) deliver(ctx context.Context, from, to string) error {
	f, err := os.Open(from)
	if err != nil {
		return err
	}
	err = a.writeOutput(to, func(w io.Writer) error {
		for ctx.Err() == nil {
			if _, err := io.CopyN(w, f, 16<<20); errors.Is(err, io.EOF) {
				return nil
			} else if err != nil {
				return err
			}
		}
		return context.Cause(ctx)
	})
	return errors.Join(err, f.Close(), os.Remove(from))
}
