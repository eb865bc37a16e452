package cluster

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/shufflebench/shufflebench/harness"
	"github.com/shufflebench/shufflebench/harness/internal/output"
	"github.com/shufflebench/shufflebench/internal/dataset"
	"github.com/shufflebench/shufflebench/workloads"
)

// A cache keeps the parts of a case's input that were made on one machine, so
// that later samples need not make them again.
type cache struct {
	dir string
	of  harness.Case
}

// path names a file that exists only once its part is whole.
func (c cache) path(executor int) string {
	input, _ := json.Marshal(c.of.Input) // it came as JSON
	key := sha256.Sum256(fmt.Appendf(input, "%s %d %d", c.of.Workload, c.of.Maps, c.of.Executors))
	return filepath.Join(c.dir, fmt.Sprintf("%x-%d.json", key[:16], executor))
}

func (c cache) cached() (executors []int) {
	for e := range c.of.Executors {
		if _, err := os.Stat(c.path(e)); err == nil {
			executors = append(executors, e)
		}
	}
	return executors
}

func (c cache) get(ctx context.Context, w workloads.Workload, executor int) (part *dataset.Part, err error) {
	if text, err := os.ReadFile(c.path(executor)); err == nil {
		part = new(dataset.Part)
		return part, json.Unmarshal(text, part)
	}
	dir, err := os.MkdirTemp(c.dir, "part-")
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, os.RemoveAll(dir))
		}
	}()
	if part, err = dataset.PreparePart(ctx, w, c.of.Input, dataset.Cut{Executor: executor, Executors: c.of.Executors, Maps: c.of.Maps}, dir); err != nil {
		return nil, err
	}
	text, err := json.Marshal(part)
	if err != nil {
		return nil, err
	}
	return part, output.WriteBytes(c.path(executor), text)
}
