// Publish measures this project's own suites, and rewrites results/ and the headline in
// README.md. scripts/results runs it at the root of a checkout.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/pflag"

	"github.com/shufflebench/shufflebench/harness"
	"github.com/shufflebench/shufflebench/harness/cli"
	"github.com/shufflebench/shufflebench/harness/internal/console"
	"github.com/shufflebench/shufflebench/harness/internal/measure"
	"github.com/shufflebench/shufflebench/harness/internal/measure/suite"
	"github.com/shufflebench/shufflebench/harness/internal/output"
	"github.com/shufflebench/shufflebench/harness/internal/peer"
	"github.com/shufflebench/shufflebench/harness/internal/render"
)

func main() {
	// Each sample runs this binary again, as a worker.
	if len(os.Args) > 1 && os.Args[1] == measure.WorkerCommand {
		cli.Main(cli.Builtin())
	}
	flags := pflag.NewFlagSet("scripts/results", pflag.ExitOnError)
	flags.SortFlags = false
	onlyRebuild := flags.Bool("rebuild", false, "measure nothing: only write what follows from the raw samples")
	onlyCheck := flags.Bool("check", false, "write nothing: fail if --rebuild would change a file")
	suites := flags.StringSlice("suite", []string{"full", "claims", "peers"}, "measure these suites, and keep the samples of others")
	scratch := flags.String("dir", "", "keep scratch files in `DIR` ($TMPDIR, or else a temporary folder on a disk)")
	settings := suite.AddFlags(flags)
	err := flags.Parse(os.Args[1:])
	switch {
	case err != nil:
	case flags.NArg() > 0:
		err = fmt.Errorf("scripts/results takes only flags, and %q follows none", flags.Arg(0))
	case *onlyCheck:
		err = check()
	case *onlyRebuild:
		err = rebuild()
	default:
		err = publish(console.Interruptible(), *suites, settings, *scratch)
	}
	if err != nil {
		logf("%v", err)
		if errors.Is(err, errCasesFailed) {
			os.Exit(1)
		}
		os.Exit(2)
	}
}

var errCasesFailed = errors.New("cases failed or timed out, and the report names them")

func logf(format string, args ...any) { console.Logf(os.Stderr, format, args...) }

// publish changes results/ only once every suite is measured.
func publish(ctx context.Context, suites []string, settings suite.Layer, scratch string) error {
	_, _, _, err := readReadme()
	if err != nil {
		return err
	}
	plans := make([]*measure.Plan, len(suites))
	for i, name := range suites {
		if plans[i], err = planOf(name, settings); err != nil {
			return err
		}
	}
	j, err := openJournal(scratch)
	if err != nil {
		return err
	}
	runs := make([]*harness.Run, len(plans))
	for i, plan := range plans {
		if runs[i], err = j.measure(ctx, plan); err != nil {
			if ctx.Err() != nil {
				logf("what was finished is kept: run this again to go on, with --resume first if the tree has changed")
			}
			return err
		}
	}
	if err := saveRuns(runs); err != nil {
		return err
	}
	if err := rebuild(); err != nil {
		return err
	}
	err = os.RemoveAll(journalDir)
	for _, run := range runs {
		if run.Failed() || run.Incomplete() {
			err = errors.Join(err, fmt.Errorf("in %s, %w", run.Suite, errCasesFailed))
		}
	}
	return err
}

// planOf gives --input only to a suite that would leave out a workload without it.
func planOf(name string, settings suite.Layer) (*measure.Plan, error) {
	withoutInput := maps.Clone(settings)
	delete(withoutInput, "input")
	plan, err := suite.Plan(cli.Builtin(), name, withoutInput)
	if err == nil && strings.Contains(strings.Join(plan.Notes, " "), "--input") {
		plan, err = suite.Plan(cli.Builtin(), name, settings)
	}
	if err != nil {
		return nil, err
	}
	// A missing peer should stop this before the first suite is measured, and not an hour later.
	peers, err := peer.NewManager(plan, cli.Builtin().Workloads, nil)
	if err != nil {
		return nil, err
	}
	return plan, peers.Close()
}

func saveRuns(runs []*harness.Run) error {
	if err := os.MkdirAll(rawDir, 0o777); err != nil {
		return err
	}
	for _, run := range runs {
		// The measuring machine's folders are not published. The input's digest says what was read.
		for _, r := range run.Results {
			for i, path := range r.Case.Input.Inputs {
				r.Case.Input.Inputs[i] = filepath.Base(path)
			}
		}
		name := strings.TrimSuffix(filepath.Base(run.Suite), ".toml") + ".txt"
		if err := output.Write(filepath.Join(rawDir, name), run.Write); err != nil {
			return err
		}
	}
	return output.Write(filepath.Join(rawDir, "machine.json"), func(w io.Writer) error { return render.WriteJSON(w, runs[0].Machine) })
}
