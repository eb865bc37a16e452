package cli

import (
	"fmt"
	"runtime"
	"strings"

	"github.com/spf13/cobra"

	"github.com/shufflebench/shufflebench/harness/internal/measure"
)

const helpWidth = 100

// addHelp gives the root its --version and help, and all its commands their completions.
func (a *app) addHelp(root *cobra.Command) {
	root.Long = root.Short + `.

Start with bench run, which needs no input, and bench list. Results go to standard output, and
progress and messages to standard error.

Exit status: 0 done, 1 a regression, wrong output or failed implementation, 2 bad usage or could
not measure, 3 inconclusive.`
	root.Example = `  bench run
  bench run --impl hash,sort,tuned --workload sum-zipf --out sum.txt
  bench report sum.txt --out report
  bench gate --base main`
	build := measure.ThisBuild()
	root.Version = fmt.Sprintf("%s (commit %s, %s, %s/%s)", measure.Version(), build.Commit, build.Go, runtime.GOOS, runtime.GOARCH)
	root.Flags().Bool("version", false, "print the version, commit and Go version")
	root.SetUsageTemplate(strings.ReplaceAll(root.UsageTemplate(), ".FlagUsages", fmt.Sprint(".FlagUsagesWrapped ", helpWidth)))

	root.AddCommand(a.completionCommand())
	for _, cmd := range root.Commands() {
		a.addCompletions(cmd)
	}
}
