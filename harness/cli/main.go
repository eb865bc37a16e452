// Package cli is the bench command.
//
// A main function passes [Main] a [Catalog]: [Builtin], with its own
// implementations, parts and workloads added. It then has every command for
// them. [Execute] is the same as a function of arguments and two writers.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/shufflebench/shufflebench/harness"
	"github.com/shufflebench/shufflebench/harness/internal/render"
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

var errInterrupted = errors.New("interrupted")

// Main runs the command line and exits. SIGINT, SIGTERM or SIGHUP cancels the
// command's context, and another a little later ends the process at once.
func Main(catalog Catalog) {
	ctx, cancel := context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signal.Notify(signals, syscall.SIGHUP)
	}
	go func() {
		<-signals
		cancel(errInterrupted)
		// make and timeout pass a signal on, so one Ctrl-C may arrive twice.
		time.Sleep(2 * time.Second)
		signal.Stop(signals)
	}()
	os.Exit(Execute(ctx, catalog, os.Args[1:], os.Stdout, os.Stderr))
}

// Execute runs one command and returns its exit code. Samples are taken by
// running this process's binary again, so that must call [Main].
func Execute(ctx context.Context, catalog Catalog, args []string, stdout, stderr io.Writer) int {
	a := &app{catalog: catalog, stdout: stdout, stderr: stderr}
	root := a.rootCommand()
	root.SetArgs(append([]string{}, args...)) // given nil, cobra would read os.Args
	err := root.ExecuteContext(ctx)
	code, silent := exitCode(err)
	if !silent {
		if errors.Is(err, context.Canceled) && ctx.Err() != nil {
			err = context.Cause(ctx)
		}
		a.logf("%v", err)
	}
	return code
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "bench",
		Short:         "Measure shuffle implementations, check their output, and keep them fast",
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.AddCommand(a.listCommand(), a.runCommand(), a.shapeCommand(), a.workerCommand(), a.executorCommand())
	root.AddCommand(a.reportCommand(), a.publishCommand())
	root.AddCommand(a.verdictCommands()...)
	a.addHelp(root)
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
	})
	return root
}

// logf writes a message of one line to standard error.
func (a *app) logf(format string, args ...any) {
	fmt.Fprintln(a.stderr, "bench:", strings.Join(strings.Fields(render.Clean(fmt.Sprintf(format, args...))), " "))
}

// formatFlag adds --format to a command. It takes table, markdown, json and any more that are given.
func formatFlag(cmd *cobra.Command, more ...render.Format) *render.Format {
	f := &formatValue{render.Text, append([]render.Format{render.Text, render.Markdown, render.JSON}, more...)}
	cmd.Flags().Var(f, "format", "print as "+f.choices())
	return &f.format
}

type formatValue struct {
	format  render.Format
	allowed []render.Format
}

func (f *formatValue) String() string { return string(f.format) }
func (f *formatValue) Type() string   { return "FORMAT" }

func (f *formatValue) Set(text string) error {
	if f.format = render.Format(text); !slices.Contains(f.allowed, f.format) {
		return errors.New("use " + f.choices())
	}
	return nil
}

func (f *formatValue) names() []string {
	names := make([]string, len(f.allowed))
	for i, format := range f.allowed {
		names[i] = string(format)
	}
	return names
}

func (f *formatValue) choices() string {
	names := f.names()
	return strings.Join(names[:len(names)-1], ", ") + " or " + names[len(names)-1]
}
