package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/shufflebench/shufflebench/harness/internal/output"
	"github.com/shufflebench/shufflebench/harness/internal/render"
	"github.com/shufflebench/shufflebench/harness/internal/slicex"
	"github.com/shufflebench/shufflebench/harness/internal/spark/eventlog"
	"github.com/shufflebench/shufflebench/harness/internal/spark/shape"
)

const defaultShapeFile = "shape.toml"

type shapeOptions struct {
	out, size string
	stages    []int
	top       int
	format    *render.Format
}

func (a *app) shapeCommand() *cobra.Command {
	var o shapeOptions
	cmd := &cobra.Command{
		Use:   "shape EVENTLOG",
		Short: "Turn a Spark event log into a suite file",
		Long: `List the shuffles in a Spark 3 or 4 event log, and write a suite with the maps, reducers,
record size and reducer sizes of the largest. The suite sweeps reducers and compression.

EVENTLOG is a file (plain, lz4, zstd, snappy or gzip; finished or not), the folder of a rolling
log (Spark's eventlog_v2_* or Databricks'), or the zip that a history server offers.`,
		Example: `  bench shape /tmp/spark-events/eventlog_v2_app-20260101-0001
  bench run --suite shape.toml
  bench shape app.lz4.inprogress --stage 12,14 --size 1GiB --out nightly.toml`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return fmt.Errorf("shape takes one event log, a file or a folder, and got %d", len(args))
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error { return a.shape(cmd.Context(), args[0], o) },
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&o.out, "out", "", "write the suite to `FILE`; - prints it in place of the list ("+defaultShapeFile+")")
	flags.IntSliceVar(&o.stages, "stage", nil, "the shuffles that stages `N,M` wrote (the largest)")
	flags.StringVar(&o.size, "size", "128MiB", "scale each shuffle down to this `SIZE`")
	flags.IntVar(&o.top, "top", 20, "list the `N` largest shuffles; 0 is all, as JSON always has")
	o.format = formatFlag(cmd)
	return cmd
}

func (a *app) shape(ctx context.Context, path string, o shapeOptions) error {
	if output.IsStdout(o.out) {
		o.out = "-"
	}
	size, err := o.check(path)
	if err != nil {
		return err
	}
	log, err := eventlog.Read(ctx, path)
	if err != nil {
		return err
	}
	chosen, err := shape.Choose(log, o.stages)
	models := slicex.Map(chosen, func(s *eventlog.Shuffle) shape.Model { return shape.Fit(s, size) })
	switch {
	case err != nil:
		err = fmt.Errorf("%s: %w", path, err)
	case o.out == "-":
		_, err = io.WriteString(a.stdout, shape.Suite(log, models))
	default:
		err = o.save(shape.Suite(log, models))
	}
	if o.out == "-" {
		return err
	}
	// The list is of use with no suite too: it shows what else to choose.
	if err != nil {
		models = nil
	}
	return cmp.Or(err, a.printShape(log, models, o))
}

func (o shapeOptions) file() string { return cmp.Or(o.out, defaultShapeFile) }

// check refuses what it can before a long read.
func (o shapeOptions) check(log string) (int64, error) {
	size, err := humanize.ParseBytes(o.size)
	switch {
	case err != nil || size < 1<<10 || size > 1<<40:
		return 0, fmt.Errorf("--size %.80q: give from 1KiB to 1TiB, such as 512MiB", o.size)
	case o.top < 0:
		return 0, errors.New("--top must be from 0 up")
	}
	return int64(size), output.Check([]string{log}, output.Target{Flag: "--out", Path: o.file()})
}

// save replaces a file only if --out named it, since people edit their suites.
func (o shapeOptions) save(text string) error {
	if o.out == "" {
		if old, err := os.ReadFile(defaultShapeFile); err == nil && string(old) != text {
			return fmt.Errorf("%[1]s holds another suite, and is left as it is: name a new file with --out, or replace it with --out %[1]s", defaultShapeFile)
		}
	}
	return output.WriteBytes(o.file(), []byte(text))
}

func (a *app) printShape(log *eventlog.Log, models []shape.Model, o shapeOptions) error {
	if *o.format == render.JSON {
		result := struct {
			*eventlog.Log
			Caveats map[eventlog.Caveat]string `json:"caveats"`
			Suite   string                     `json:"suite,omitempty"`
			Cases   []shape.Model              `json:"cases,omitempty"`
		}{Log: log, Caveats: map[eventlog.Caveat]string{}, Cases: models}
		for _, s := range log.Shuffles {
			for _, c := range s.Caveats {
				result.Caveats[c] = c.Explain()
			}
		}
		if models != nil {
			result.Suite = o.file()
		}
		return render.WriteJSON(a.stdout, result)
	}
	p := render.NewPrinter(a.stdout, *o.format)
	shape.Print(p, log, o.top)
	if models != nil {
		shape.PrintModels(p, o.file(), models)
		p.Code(quoteWords([]string{"bench", "run", "--suite", o.file()}))
	}
	return p.Err()
}
