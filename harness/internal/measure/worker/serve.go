// Package worker is the child's side of [measure.Worker]: [Serve] answers one request.
// A cluster's executors and driver take their samples with the same [ResolvedCase] and [Meter].
package worker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/shufflebench/shufflebench/harness"
	"github.com/shufflebench/shufflebench/harness/internal/measure"
	"github.com/shufflebench/shufflebench/harness/internal/measure/suite"
	"github.com/shufflebench/shufflebench/harness/internal/proc"
	"github.com/shufflebench/shufflebench/internal/dataset"
	"github.com/shufflebench/shufflebench/workloads"
)

// Serve reads a request from in and writes the reply to out. It takes over the
// process: it changes the runtime's settings, and returns once in closes, even
// if the work will not stop.
func Serve(ctx context.Context, catalog harness.Catalog, verb string, in io.Reader, out io.Writer) error {
	s := server{catalog}
	switch verb {
	case measure.VerbCases:
		return serve(ctx, in, out, s.cases, func(measure.CasesRequest) string { return "" })
	case measure.VerbPrepare:
		return serve(ctx, in, out, s.prepare, func(r measure.PrepareRequest) string { return r.Dir })
	case measure.VerbSample:
		return serve(ctx, in, out, s.sample, func(r measure.SampleRequest) string { return r.Dir })
	case measure.VerbAudit:
		return serve(ctx, in, out, s.audit, func(r measure.AuditRequest) string { return r.Dir })
	}
	return fmt.Errorf("%s has no verb %q", measure.WorkerCommand, verb)
}

func serve[Request, Result any](ctx context.Context, in io.Reader, out io.Writer,
	handle func(context.Context, Request) (Result, error), dirOf func(Request) string,
) error {
	var request Request
	if err := json.NewDecoder(in).Decode(&request); err != nil {
		return fmt.Errorf("reading the request: %w", err)
	}
	dir := dirOf(request)
	if entries, _ := os.ReadDir(dir); len(entries) > 0 { // the work reports a folder that cannot be read
		return fmt.Errorf("%s is not empty, and a worker may remove its folder", dir)
	}
	var reply measure.Reply[Result]
	if err := proc.WhileStdinOpen(ctx, in, 500*time.Millisecond, func(ctx context.Context) (err error) {
		if reply.Result, err = handle(ctx, request); err != nil {
			reply.Error, reply.NoSuite = err.Error(), errors.Is(err, measure.ErrNoSuite)
		}
		return context.Cause(ctx)
	}); err != nil {
		return errors.Join(err, os.RemoveAll(dir)) // the parent may be dead, and so unable to
	}
	fmt.Fprintln(out) // ends any line that an implementation has printed
	return json.NewEncoder(out).Encode(reply)
}

type server struct{ catalog harness.Catalog }

func (s server) cases(_ context.Context, request measure.CasesRequest) ([]measure.Entry, error) {
	plan, err := suite.Plan(s.catalog, request.Suite, nil)
	if err != nil {
		return nil, err
	}
	entries := make([]measure.Entry, len(plan.Cases))
	for i, c := range plan.Cases {
		entries[i] = c.Entry
	}
	return entries, nil
}

func (s server) prepare(ctx context.Context, request measure.PrepareRequest) (measure.Prepared, error) {
	c, err := request.Entry.Decode()
	if err != nil {
		return measure.Prepared{}, err
	}
	w, err := workloads.Find(s.catalog.Workloads, c.Workload)
	if err != nil {
		return measure.Prepared{}, err
	}
	d, err := dataset.Prepare(ctx, w, c.Input, request.Dir)
	if err != nil {
		return measure.Prepared{}, err
	}
	return measure.PreparedOf(d)
}
