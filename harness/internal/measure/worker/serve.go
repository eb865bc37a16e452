// Package worker is the child's side of [measure.Worker]: it answers one request.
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

var errOrphaned = errors.New("standard input closed before the work was done")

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
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() {
		_, _ = io.Copy(io.Discard, in) // however it ends, the parent is gone
		cancel(errOrphaned)
	}()
	replies := make(chan measure.Reply[Result], 1)
	go func() {
		var reply measure.Reply[Result]
		var err error
		if reply.Result, err = handle(ctx, request); err != nil {
			reply.Error, reply.NoSuite = err.Error(), errors.Is(err, measure.ErrNoSuite)
		}
		replies <- reply
	}()
	select {
	case reply := <-replies:
		if ctx.Err() == nil {
			fmt.Fprintln(out) // ends any line that an implementation has printed
			return json.NewEncoder(out).Encode(reply)
		}
	case <-ctx.Done():
		select {
		case <-replies:
		case <-time.After(500 * time.Millisecond):
		}
	}
	return errors.Join(context.Cause(ctx), os.RemoveAll(dir))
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

func (s server) open(entry measure.Entry) (c harness.Case, w workloads.Workload, err error) {
	if err = json.Unmarshal(entry.Case, &c); err == nil {
		w, err = workloads.Find(s.catalog.Workloads, c.Workload)
	}
	return c, w, err
}

func (s server) prepare(ctx context.Context, request measure.PrepareRequest) (measure.Prepared, error) {
	c, w, err := s.open(request.Entry)
	if err != nil {
		return measure.Prepared{}, err
	}
	d, err := dataset.Prepare(ctx, w, c.Input, request.Dir, nil)
	if err != nil {
		return measure.Prepared{}, err
	}
	data, err := json.Marshal(d)
	return measure.Prepared{Digest: d.Digest, Records: d.Records, Bytes: d.Bytes, Share: d.Share, Notes: d.Notes, Dataset: data}, err
}
