package measure

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"

	"github.com/shufflebench/shufflebench/harness/internal/proc"
)

// A Worker runs a bench binary, in a fresh process for each call. No process
// outlives its call, and a call whose context ends returns the context's cause.
type Worker struct {
	Binary string
	// Dir is the children's working directory; empty is this process's.
	Dir string
}

// Cases lists the cases of a built-in suite or a suite file. The error may
// wrap [ErrNoSuite] or [ErrProtocol].
func (w Worker) Cases(ctx context.Context, suite string) ([]Entry, error) {
	entries, err := call[[]Entry](ctx, w, VerbCases, CasesRequest{Suite: suite})
	if crash, ok := errors.AsType[*crashError](err); ok && !crash.panicked() {
		return nil, fmt.Errorf("%s: %w (%w)", w.Binary, ErrProtocol, err)
	}
	return entries, err
}

// Prepare makes an entry's input in a new folder under dir. The caller removes dir.
func (w Worker) Prepare(ctx context.Context, entry Entry, dir string) (Prepared, error) {
	dir, err := os.MkdirTemp(dir, "input-")
	if err != nil {
		return Prepared{}, err
	}
	return call[Prepared](ctx, w, VerbPrepare, PrepareRequest{Entry: entry, Dir: dir})
}

// Sample measures a case once. A case that crashes or takes too long gives a
// sample with that status; an error means that it could not be measured.
func (w Worker) Sample(ctx context.Context, request SampleRequest) (sample Sample, err error) {
	if request.Dir, err = os.MkdirTemp(request.Dir, "sample-"); err != nil {
		return Sample{}, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(request.Dir)) }()
	err = request.WithinTimeout(ctx, func(ctx context.Context) (err error) {
		sample, err = call[Sample](ctx, w, VerbSample, request)
		return err
	})
	if errors.As(err, new(*crashError)) || errors.Is(err, errTimedOut) {
		return SampleOf(err), nil
	}
	return sample, err
}

// Audit audits an implementation, in a new folder under dir. The caller removes dir.
func (w Worker) Audit(ctx context.Context, impl, dir string) (Audit, error) {
	dir, err := os.MkdirTemp(dir, "audit-")
	if err != nil {
		return Audit{}, err
	}
	audit, err := call[Audit](ctx, w, VerbAudit, AuditRequest{Impl: impl, Dir: dir})
	if crash, ok := errors.AsType[*crashError](err); ok {
		return Audit{Violation: "it crashed in the audit: " + crash.Error()}, nil
	}
	return audit, err
}

func call[T any](ctx context.Context, w Worker, verb string, request any) (result T, err error) {
	message, err := json.Marshal(request)
	if err != nil {
		return result, err
	}
	growChildDescriptorTables()
	var stdout, stderr excerpt
	command := proc.Command{Dir: w.Dir, Args: []string{w.Binary, WorkerCommand, verb}, Stdin: string(message), HoldStdin: true}
	if err := command.Run(ctx, &stdout, &stderr); err != nil {
		if exit, ok := errors.AsType[*exec.ExitError](err); ok {
			err = &crashError{exit.String(), string(stderr.head)}
		}
		return result, err
	}
	var reply Reply[T]
	if err := json.Unmarshal(stdout.last, &reply); err != nil {
		return result, &crashError{status: "it exited without a reply"}
	}
	if reply.NoSuite {
		return result, fmt.Errorf("%w%s", ErrNoSuite, strings.TrimPrefix(reply.Error, ErrNoSuite.Error()))
	}
	if reply.Error != "" {
		return result, errors.New(reply.Error)
	}
	return reply.Result, nil
}

// An excerpt keeps the start of a stream and its last line, however much an
// implementation prints. A panic or a fatal error replaces the start that was kept.
type excerpt struct {
	head, last []byte
	ended      bool // the last line is complete
}

func (e *excerpt) Write(p []byte) (int, error) {
	const maxHead, maxLine = 4 << 10, 256 << 20
	for line := range bytes.Lines(p) {
		if e.ended {
			e.last = e.last[:0]
		}
		if len(e.last) == 0 && isPanic(string(line[:min(len(line), 16)])) {
			e.head = e.head[:0]
		}
		e.head = append(e.head, line[:min(len(line), maxHead-len(e.head))]...)
		e.last = append(e.last, line[:min(len(line), maxLine-len(e.last))]...)
		e.ended = line[len(line)-1] == '\n'
	}
	return len(p), nil
}

func isPanic(text string) bool {
	return strings.HasPrefix(text, "panic: ") || strings.HasPrefix(text, "fatal error: ")
}

// A crashError is a child that ended without a reply.
type crashError struct{ status, stderr string }

func (e *crashError) panicked() bool { return isPanic(e.stderr) }

// Error gives the child's first line and, for a panic, its file and line.
func (e *crashError) Error() string {
	first, rest, _ := strings.Cut(strings.TrimSpace(e.stderr), "\n")
	if first == "" {
		return e.status
	}
	for line := range strings.Lines(rest) {
		if e.panicked() && strings.HasPrefix(line, "\t") && strings.Contains(line, ".go:") && !strings.Contains(line, "runtime/") {
			place, _, _ := strings.Cut(strings.TrimSpace(line), " +0x")
			return fmt.Sprintf("%.300s at %s", first, place)
		}
	}
	return fmt.Sprintf("%s: %.300s", e.status, first)
}
