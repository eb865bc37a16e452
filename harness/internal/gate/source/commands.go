package source

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/shufflebench/shufflebench/harness/internal/benchfile"
	"github.com/shufflebench/shufflebench/harness/internal/gate"
	"github.com/shufflebench/shufflebench/harness/internal/gate/verdict"
	"github.com/shufflebench/shufflebench/harness/internal/proc"
)

// Commands measures two shell commands that print Go benchmark lines, each in
// its own tree. One call is one sample of everything that it prints.
type Commands struct{ Base, Head string }

// Plan implements [gate.Source].
func (c Commands) Plan(_ context.Context, trees gate.Trees, selection gate.Selection, _ time.Duration) (*gate.Plan, error) {
	plan := &gate.Plan{Narrow: byName}
	sample := func(ctx context.Context, r gate.Request) (*benchfile.File, error) {
		flag := fmt.Sprintf("--%s-cmd", r.Side)
		script := [...]string{c.Base, c.Head}[r.Side]
		out, err := proc.Command{Dir: trees[r.Side].Dir, Env: trees[r.Side].Env, Args: []string{"sh", "-c", script}}.Output(ctx)
		if err != nil {
			return nil, fmt.Errorf("%s failed: %w", flag, err)
		}
		file, err := benchfile.Read(bytes.NewReader(out), "the output of "+flag)
		if err == nil {
			err = file.Check()
		}
		if err != nil {
			return nil, err
		}
		printed := len(file.Benchmarks)
		file.Skipped = slices.DeleteFunc(file.Skipped, func(name string) bool { return !selects(selection.Bench, name) })
		file.Benchmarks = slices.DeleteFunc(file.Benchmarks, func(b *benchfile.Benchmark) bool { return !selects(selection.Bench, b.Name) })
		if len(file.Benchmarks) == 0 && r.Side == verdict.Head {
			return nil, fmt.Errorf("no benchmark that %s prints matches --bench %q", flag, selection.Bench)
		}
		plan.LeftOut = max(plan.LeftOut, printed-len(file.Benchmarks))
		return file, nil
	}
	plan.Cases = []gate.Case{{Sample: sample}}
	return plan, nil
}
