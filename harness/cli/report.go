package cli

import (
	"errors"
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/shufflebench/shufflebench/harness/internal/output"
	"github.com/shufflebench/shufflebench/harness/internal/report"
)

func (a *app) reportCommand() *cobra.Command {
	var out string
	cmd := &cobra.Command{
		Use:   "report FILE... --out DIR",
		Short: "Write a page and a README.md, with tables and charts, from result files",
		Long: `Write index.html, and README.md with its charts, from result files.

The files are those of bench run --out, or any output of go test -bench. Several files of the
same cases give their history. Each machine's results are kept apart.`,
		Example: `  bench run --out quick.txt && bench report quick.txt --out report
  bench report monday.txt tuesday.txt wednesday.txt --out history
  go test -bench . -count 10 > bench.txt && bench report bench.txt --out report`,
		RunE: func(_ *cobra.Command, paths []string) error {
			if len(paths) == 0 || out == "" {
				return errors.New("report needs result files and a folder, as in: bench report quick.txt --out report")
			}
			if err := output.Check(paths, output.Target{Flag: "--out", Path: out, IsFolder: true}); err != nil {
				return err
			}
			sources, err := report.Load(paths...)
			if err != nil {
				return err
			}
			if err := report.Build(sources).Write(out); err != nil {
				return err
			}
			_, err = fmt.Fprintf(a.stdout, "%s\n%s\n", filepath.Join(out, "index.html"), filepath.Join(out, "README.md"))
			return err
		},
	}
	cmd.Flags().StringVar(&out, "out", "", "write the report to `DIR`, replacing any earlier one")
	return cmd
}
