package cli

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
	"github.com/shufflebench/shufflebench/harness/internal/measure"
	"github.com/shufflebench/shufflebench/harness/internal/output"
	"github.com/shufflebench/shufflebench/harness/internal/peer"
	"github.com/shufflebench/shufflebench/harness/summary"
	"github.com/shufflebench/shufflebench/shuffle/vfs"
)

// A journal keeps the finished parts of a long measurement. A part's name is a
// hash of the binary, the machine and its plan, so a part from another commit,
// tree or machine is never taken up.
type journal struct {
	dir    string
	origin []byte
}

func openJournal(dir, scratch string) (journal, error) {
	path, err := os.Executable()
	if err != nil {
		return journal{}, err
	}
	binary, readErr := os.ReadFile(path)
	host, hostErr := os.Hostname()
	machine, machineErr := measure.ThisMachine(cmp.Or(scratch, vfs.DefaultDir()))
	machine.Time = time.Time{}
	origin, err := json.Marshal([]any{sha256.Sum256(binary), host, machine})
	return journal{dir, origin}, cmp.Or(readErr, hostErr, machineErr, err, os.MkdirAll(dir, 0o777))
}

func (j journal) pathOf(part *measure.Plan) (string, error) {
	text, err := json.Marshal(part)
	return filepath.Join(j.dir, fmt.Sprintf("%x.txt", sha256.Sum256(append(text, j.origin...)))), err
}

// measureInParts takes one workload of one group at a time. Only such cases are
// ever compared, so all rivals still take turns.
func (a *app) measureInParts(ctx context.Context, plan *measure.Plan, j journal, scratch string) (*harness.Run, error) {
	// A missing peer should stop this now, and not an hour from now.
	sampler, err := peer.NewSampler(plan, a.catalog.Workloads, nil)
	if err != nil {
		return nil, err
	}
	if err := sampler.Close(); err != nil {
		return nil, err
	}
	for _, note := range plan.Notes {
		a.logf("%s", note)
	}
	parts := summary.GroupBy(plan.Cases, func(p measure.Planned) [2]string { return [2]string{p.Case.Group, p.Case.Workload} })
	var whole *harness.Run
	for i, cases := range parts {
		part := *plan
		part.Cases, part.Notes = cases, nil
		title := fmt.Sprintf("%s, part %d of %d: %s %s", plan.Suite, i+1, len(parts), cases[0].Case.Workload, cases[0].Case.Group)
		run, err := a.measurePart(ctx, &part, title, j, scratch)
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

func (a *app) measurePart(ctx context.Context, part *measure.Plan, title string, j journal, scratch string) (*harness.Run, error) {
	path, err := j.pathOf(part)
	if err != nil {
		return nil, err
	}
	if text, err := os.ReadFile(path); err == nil {
		a.logf("%s is already measured", title)
		return harness.Read(bytes.NewReader(text), path)
	} else if !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	a.logf("%s", title)
	run, err := a.measure(ctx, part, runOptions{dir: scratch})
	if err != nil {
		return nil, err
	}
	return run, output.Write(path, run.Write)
}
