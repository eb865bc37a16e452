package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/shufflebench/shufflebench/harness/internal/measure/suite"
	"github.com/shufflebench/shufflebench/harness/internal/slicex"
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
		// This fails only for an unknown flag, or a second time.
		_ = cmd.RegisterFlagCompletionFunc(flag.Name, func(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
			return a.complete(cmd, flag, typed)
		})
	})
}

func (a *app) complete(cmd *cobra.Command, flag *pflag.Flag, typed string) ([]string, cobra.ShellCompDirective) {
	placeholder, _ := pflag.UnquoteUsage(flag)
	format, isFormat := flag.Value.(*formatValue)
	// In a list that is joined with commas, only the last name is completed.
	at := strings.LastIndex(typed, ",") + 1
	var choices []string
	switch {
	case flag.Name == "suite": // the shell offers files if no built-in one matches
		return startingWith(typed, a.namesOf("suite")), cobra.ShellCompDirectiveDefault
	case isFormat:
		return format.names, cobra.ShellCompDirectiveNoFileComp
	case placeholder == "DIR":
		return nil, cobra.ShellCompDirectiveFilterDirs
	case slices.Contains([]string{"FILE", "CMD", "PKG", "PKGS"}, placeholder):
		return nil, cobra.ShellCompDirectiveDefault
	case flag.Name == "impl":
		choices = a.implChoices(typed[at:])
	case flag.Name == "workload":
		choices = append(a.namesOf("workload"), "all")
	case flag.Name == "group":
		if s, err := suite.Load(cmd.Flag("suite").Value.String()); err == nil { // running the command reports an error
			choices = s.Groups()
		}
	case strings.Contains(placeholder, "|"):
		choices = strings.Split(placeholder, "|")
	}
	return startingWith(typed, slicex.Map(choices, func(last string) string { return typed[:at] + last })), cobra.ShellCompDirectiveNoFileComp
}

func startingWith(typed string, choices []string) []string {
	return slicex.Where(choices, func(choice string) bool { return strings.HasPrefix(choice, typed) })
}

// implChoices offers each writer+fetcher+aggregator once a writer and a plus are typed.
func (a *app) implChoices(typed string) (choices []string) {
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

// namesOf returns what bench list shows of these kinds.
func (a *app) namesOf(kinds ...string) (names []string) {
	all, _ := a.listItems() // running the command reports a bad catalog
	for _, item := range all {
		if slices.Contains(kinds, item.Kind) {
			names = append(names, cobra.CompletionWithDesc(item.Name, item.Summary))
		}
	}
	return names
}
