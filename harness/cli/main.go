// Package cli is the bench command, for a program of your own to embed.
//
// Start from [Builtin], which is the [Catalog] of all that comes with shufflebench. Append
// your implementations, parts or workloads to it, and pass it to [Main]:
//
//	func main() {
//		catalog := cli.Builtin()
//		catalog.Implementations = append(catalog.Implementations, mine)
//		cli.Main(catalog)
//	}
//
// That program has every command of bench, and measures yours beside the others. It takes
// each sample by running itself again, so keep the work before Main short. [Execute] runs
// one command with the arguments and writers that you give it, as a test would want.
// Package harness reads the results that a run saved.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/shufflebench/shufflebench/harness"
	"github.com/shufflebench/shufflebench/harness/internal/console"
	"github.com/shufflebench/shufflebench/harness/internal/measure"
	"github.com/shufflebench/shufflebench/harness/internal/render"
	"github.com/shufflebench/shufflebench/harness/internal/slicex"
	"github.com/shufflebench/shufflebench/impls"
	"github.com/shufflebench/shufflebench/workloads"
)

// A Catalog is all that the commands can measure.
type Catalog = harness.Catalog

// Builtin is the catalog that comes with shufflebench.
func Builtin() Catalog { return Catalog{Catalog: impls.Builtin(), Workloads: workloads.Builtin()} }

// An app is what the commands share.
type app struct {
	catalog Catalog
	// Results go to stdout; progress and messages go to stderr.
	stdout, stderr io.Writer
}

// The exit codes that scripts depend on. Where several apply, exitUsage comes
// before exitFailed, and exitFailed before exitInconclusive.
const (
	exitOK           = 0
	exitFailed       = 1 // a regression, a wrong output, or an implementation that failed
	exitUsage        = 2 // bad usage or input, or the measurement could not be made
	exitInconclusive = 3
)

// An exitStatus is the error of a command that has already printed what went wrong.
type exitStatus int

func (exitStatus) Error() string { return "the command has reported its own failure" }

// Main runs the command line and exits. SIGINT, SIGTERM or SIGHUP cancels the
// command's context, and another a little later ends the process at once.
func Main(catalog Catalog) {
	os.Exit(Execute(console.Interruptible(), catalog, os.Args[1:], os.Stdout, os.Stderr))
}

// Execute runs one command and returns its exit code. Samples are taken by
// running this process's binary again, so that must call [Main].
func Execute(ctx context.Context, catalog Catalog, args []string, stdout, stderr io.Writer) int {
	a := &app{catalog: catalog, stdout: stdout, stderr: stderr}
	root := a.rootCommand()
	root.SetArgs(append([]string{}, args...)) // given nil, cobra would read os.Args
	err := root.ExecuteContext(ctx)
	if err == nil {
		return exitOK
	}
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	}
	if errors.Is(err, context.Canceled) && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	a.logf("%v", err)
	return exitUsage
}

const helpWidth = 100

func (a *app) rootCommand() *cobra.Command {
	build := measure.ThisBuild()
	root := &cobra.Command{
		Use: "bench",
		Long: `Measure shuffle implementations, check their output, and keep them fast.

Start with bench run, which needs no input, and bench list. Results go to standard output, and
progress and messages to standard error.

Exit status: 0 done, 1 a regression, wrong output or failed implementation, 2 bad usage or could
not measure, 3 inconclusive.`,
		Example: `  bench run
  bench run --impl hash,sort,tuned --workload sum-zipf --out sum.txt
  bench report sum.txt --out report
  bench gate --base main`,
		Version:       fmt.Sprintf("%s (commit %s, %s, %s/%s)", measure.Version(), build.Commit, build.Go, runtime.GOOS, runtime.GOARCH),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.Flags().Bool("version", false, "print the version, commit and Go version")
	root.SetUsageTemplate(strings.ReplaceAll(root.UsageTemplate(), ".FlagUsages", fmt.Sprint(".FlagUsagesWrapped ", helpWidth)))

	root.AddCommand(a.listCommand(), a.runCommand(), a.reportCommand(), a.shapeCommand(), a.completionCommand(), a.workerCommand(), a.executorCommand())
	root.AddCommand(a.verdictCommands()...)
	for _, cmd := range root.Commands() {
		a.addCompletions(cmd)
	}
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
	})
	return root
}

func (a *app) logf(format string, args ...any) { console.Logf(a.stderr, format, args...) }

// formatFlag adds --format to a command. It takes table, markdown, json and any more that are given.
func formatFlag(cmd *cobra.Command, more ...render.Format) *render.Format {
	formats := append([]render.Format{render.Text, render.Markdown, render.JSON}, more...)
	f := &formatValue{render.Text, slicex.Map(formats, func(f render.Format) string { return string(f) })}
	cmd.Flags().Var(f, "format", "print as "+f.choices())
	return &f.format
}

type formatValue struct {
	format render.Format
	names  []string // those allowed
}

func (f *formatValue) String() string { return string(f.format) }
func (f *formatValue) Type() string   { return "FORMAT" }

func (f *formatValue) Set(text string) error {
	if f.format = render.Format(text); !slices.Contains(f.names, text) {
		return errors.New("use " + f.choices())
	}
	return nil
}

func (f *formatValue) choices() string {
	last := len(f.names) - 1
	return strings.Join(f.names[:last], ", ") + " or " + f.names[last]
}
