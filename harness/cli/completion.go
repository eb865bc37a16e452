package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/shufflebench/shufflebench/harness/internal/measure/suite"
)

func (a *app) completionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "completion bash|zsh|fish",
		Short: "Print a script that completes commands, flags and names in your shell",
		Long: `Print a script that completes commands, flags and names in your shell.

Put the line for your shell in its start-up file. bash needs the bash-completion package, and
zsh must have run compinit.`,
		Example: `  eval "$(bench completion bash)"    # ~/.bashrc
  source <(bench completion zsh)     # ~/.zshrc
  bench completion fish | source     # ~/.config/fish/config.fish`,
		ValidArgs: []string{"bash", "zsh", "fish"},
		RunE: func(cmd *cobra.Command, args []string) error {
			switch strings.Join(args, " ") {
			case "bash":
				return cmd.Root().GenBashCompletionV2(a.stdout, true)
			case "zsh":
				return cmd.Root().GenZshCompletion(a.stdout)
			case "fish":
				return cmd.Root().GenFishCompletion(a.stdout, true)
			}
			return errors.New("completion takes the name of a shell: bash, zsh or fish")
		},
	}
}

// addCompletions chooses by each flag's name or placeholder, so a new flag needs no edit here.
func (a *app) addCompletions(cmd *cobra.Command) {
	if cmd.Use == cmd.Name() {
		cmd.ValidArgsFunction = cobra.NoFileCompletions
	}
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		_ = cmd.RegisterFlagCompletionFunc(flag.Name, a.completerOf(flag)) // fails only for an unknown flag, or a second time
	})
}

func (a *app) completerOf(flag *pflag.Flag) cobra.CompletionFunc {
	placeholder, _ := pflag.UnquoteUsage(flag)
	format, isFormat := flag.Value.(*formatValue)
	switch {
	case flag.Name == "suite":
		return a.completeSuite
	case flag.Name == "impl":
		return listOf(a.implChoices)
	case flag.Name == "workload":
		return listOf(func(*cobra.Command, string) []string { return append(a.namesOf("workload"), "all") })
	case flag.Name == "group":
		return listOf(a.groupChoices)
	case isFormat:
		return cobra.FixedCompletions(format.names, cobra.ShellCompDirectiveNoFileComp)
	case strings.Contains(placeholder, "|"):
		return listOf(func(*cobra.Command, string) []string { return strings.Split(placeholder, "|") })
	case placeholder == "DIR":
		return cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs)
	case slices.Contains([]string{"FILE", "CMD", "PKG", "PKGS"}, placeholder):
		return cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault)
	}
	return cobra.NoFileCompletions
}

// listOf completes the last name of a list that is joined with commas.
func listOf(choices func(cmd *cobra.Command, last string) []string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		at := strings.LastIndex(typed, ",") + 1
		return matching(typed, typed[:at], choices(cmd, typed[at:])), cobra.ShellCompDirectiveNoFileComp
	}
}

func matching(typed, before string, choices []string) (matches []string) {
	for _, choice := range choices {
		if strings.HasPrefix(before+choice, typed) {
			matches = append(matches, before+choice)
		}
	}
	return matches
}

// completeSuite offers the built-in suites. The shell offers files if none matches.
func (a *app) completeSuite(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	return matching(typed, "", a.namesOf("suite")), cobra.ShellCompDirectiveDefault
}

// implChoices offers each writer+fetcher+aggregator once a writer and a plus are typed.
func (a *app) implChoices(_ *cobra.Command, typed string) (choices []string) {
	writer, _, isMix := strings.Cut(typed, "+")
	if !isMix {
		return append(a.namesOf("implementation", "peer", "limit"), "all", "own")
	}
	for _, fetcher := range a.catalog.Fetchers {
		for _, aggregator := range a.catalog.Aggregators {
			choices = append(choices, fmt.Sprintf("%s+%s+%s", writer, fetcher.Name, aggregator.Name))
		}
	}
	return choices
}

func (a *app) groupChoices(cmd *cobra.Command, _ string) (groups []string) {
	s, err := suite.Load(cmd.Flag("suite").Value.String())
	if err != nil {
		return nil // running the command reports it
	}
	return s.Groups()
}

// namesOf returns what bench list shows of these kinds.
func (a *app) namesOf(kinds ...string) (names []string) {
	all, _ := a.listItems() // running the command reports a bad catalog
	for _, item := range all {
		if slices.Contains(kinds, item.kind) {
			names = append(names, cobra.CompletionWithDesc(item.Name, item.Summary))
		}
	}
	return names
}
