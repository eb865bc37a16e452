package main

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/shufflebench/shufflebench/harness"
	"github.com/shufflebench/shufflebench/harness/cli"
	"github.com/shufflebench/shufflebench/harness/internal/benchrun"
	"github.com/shufflebench/shufflebench/harness/internal/measure"
	"github.com/shufflebench/shufflebench/harness/internal/output"
	"github.com/shufflebench/shufflebench/harness/internal/slicex"
	"github.com/shufflebench/shufflebench/internal/scratchdir"
)

const journalDir = ".tools/results-so-far"

// A journal keeps the finished parts of a long measurement, so that it can be resumed.
// A part's file name is a hash of the binary, the machine and the part's plan, so a part
// from another commit, tree or machine is never reused.
type journal struct {
	scratch string
	origin  []byte // identifies the binary and the machine
}

func openJournal(scratch string) (journal, error) {
	path, err := os.Executable()
	if err != nil {
		return journal{}, err
	}
	binary, readErr := os.ReadFile(path)
	host, hostErr := os.Hostname()
	machine, machineErr := measure.ThisMachine(cmp.Or(scratch, scratchdir.Default()))
	machine.Time = time.Time{}
	origin, err := json.Marshal([]any{sha256.Sum256(binary), host, machine})
	return journal{scratch, origin}, cmp.Or(readErr, hostErr, machineErr, err, os.MkdirAll(journalDir, 0o777))
}

// measure takes one workload of one group at a time. Only the cases of such a part
// are ever compared, so their samples are still interleaved.
func (j journal) measure(ctx context.Context, plan *measure.Plan) (whole *harness.Run, err error) {
	for _, note := range plan.Notes {
		logf("%s", note)
	}
	parts := slicex.GroupBy(plan.Cases, func(p measure.Planned) [2]string { return [2]string{p.Case.Group, p.Case.Workload} })
	for i, cases := range parts {
		part := *plan
		part.Cases, part.Notes = cases, nil
		title := fmt.Sprintf("%s, part %d of %d: %s %s", plan.Suite, i+1, len(parts), cases[0].Case.Workload, cases[0].Case.Group)
		run, err := j.measurePart(ctx, &part, title)
		if err != nil {
			return nil, err
		}
		if whole == nil {
			whole = run
		} else {
			whole.Results = append(whole.Results, run.Results...)
		}
	}
	return whole, nil
}

func (j journal) measurePart(ctx context.Context, part *measure.Plan, title string) (*harness.Run, error) {
	planned, err := json.Marshal(part)
	if err != nil {
		return nil, err
	}
	path := filepath.Join(journalDir, fmt.Sprintf("%x.txt", sha256.Sum256(append(planned, j.origin...))))
	if text, err := os.ReadFile(path); err == nil {
		logf("%s is already measured", title)
		return harness.Read(bytes.NewReader(text), path)
	} else if !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	logf("%s", title)
	run, err := benchrun.Options{Catalog: cli.Builtin(), Stderr: os.Stderr, Dir: j.scratch}.Measure(ctx, part)
	if err != nil {
		return nil, err
	}
	return run, output.Write(path, run.Write)
}
