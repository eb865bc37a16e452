package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/shufflebench/shufflebench/harness/internal/gate"
	"github.com/shufflebench/shufflebench/harness/internal/gate/checkout"
	"github.com/shufflebench/shufflebench/harness/internal/gate/source"
)

const mostLayouts = 256

// gateFlags are what gate, calibrate and bisect share: what to measure, and how.
type gateFlags struct {
	cmd  *cobra.Command
	opts gate.Options

	bench    string
	suite    source.Suite
	goTest   source.GoTest
	commands source.Commands
}

// newGateFlags adds the flags to cmd. The flag for the gate's budget is named budgetFlag.
func (a *app) newGateFlags(cmd *cobra.Command, budgetFlag, budgetUsage string) *gateFlags {
	f := &gateFlags{cmd: cmd, opts: gate.Options{Log: a.logf}}
	thresholdFlag(cmd, &f.opts.Rule)
	flags := cmd.Flags()
	flags.StringVar(&f.suite.Name, "suite", source.DefaultSuite, "the shuffle cases: a suite's `NAME` or file")
	flags.StringVar(&f.suite.Main, "main", source.DefaultMain, "the main package `PKG` to build, if you have your own implementations")
	flags.StringArrayVar(&f.opts.Select.Packages, "go-test", nil, "measure the testing.B benchmarks of `PKGS` instead, such as ./...")
	flags.StringVar(&f.bench, "bench", "", "measure only the benchmarks that match `REGEXP`")
	flags.StringVar(&f.goTest.Skip, "skip", "", "with --go-test, leave out the benchmarks that match `REGEXP`")
	flags.StringVar(&f.goTest.Benchtime, "benchtime", source.DefaultBenchtime, "with --go-test, the `LENGTH` of a sample: a duration, or a count such as 100x")
	flags.BoolVar(&f.goTest.OwnBenchmarks, "own-benchmarks", false, "with --go-test, let the base run its own benchmark code and data, not the head's")
	flags.StringVar(&f.goTest.Tags, "tags", "", "build `TAGS`, separated by commas")
	flags.StringVar(&f.commands.Base, "base-cmd", "", "instead of a suite, a shell command `CMD` that prints the base's Go benchmark lines")
	flags.StringVar(&f.commands.Head, "head-cmd", "", "with --base-cmd, the `CMD` that prints those of the version under test")
	flags.DurationVar(&f.opts.Budget, budgetFlag, gate.DefaultBudget, budgetUsage)
	flags.DurationVar(&f.opts.Timeout, "timeout", gate.DefaultTimeout, "the longest that one sample may take; 0 is no limit")
	flags.IntVar(&f.opts.Layouts, "layouts", gate.DefaultLayouts,
		fmt.Sprintf("link each version in up to `N` random orders, so that code placement averages out; %d with --go-test", source.GoTestLayouts))
	return f
}

func (f *gateFlags) addProfileTime() {
	f.cmd.Flags().DurationVar(&f.opts.ProfileTime, "profile-time", gate.DefaultProfileTime, "the longest to spend profiling regressions; 0 profiles none")
}

func (f *gateFlags) openRepo(ctx context.Context) (*checkout.Repo, error) {
	repo, err := checkout.Open(ctx, ".", f.opts.Log)
	if err == nil {
		repo.WithoutIgnoredPrograms = f.usesCommands()
	}
	return repo, err
}

// source checks the flags, and returns what they say to measure.
func (f *gateFlags) source() (gate.Source, error) {
	switch {
	case f.opts.Budget <= 0:
		return nil, errors.New("the budget must be a duration above zero, such as 5m")
	case f.opts.Timeout < 0:
		return nil, errors.New("--timeout cannot be negative; 0 is no limit")
	case f.opts.Layouts < 1 || f.opts.Layouts > mostLayouts:
		return nil, fmt.Errorf("--layouts must be from 1 to %d", mostLayouts)
	}
	var err error
	if f.opts.Select.Bench, err = regexp.Compile(cmp.Or(f.bench, ".")); err != nil {
		return nil, fmt.Errorf("--bench: %w", err)
	}
	switch {
	case f.usesCommands():
		if f.commands.Base == "" || f.commands.Head == "" {
			return nil, errors.New("give both --base-cmd and --head-cmd")
		}
		return f.commands, f.refuse("--base-cmd", "go-test", "suite", "main", "skip", "benchtime", "own-benchmarks", "tags", "layouts")
	case f.cmd.Flags().Changed("go-test"):
		packages := strings.Fields(strings.ReplaceAll(strings.Join(f.opts.Select.Packages, " "), ",", " "))
		if len(packages) == 0 || strings.HasPrefix(packages[0], "-") {
			return nil, errors.New("--go-test needs packages; ./... is all of them")
		}
		f.opts.Select.Packages = packages
		if !f.cmd.Flags().Changed("layouts") {
			f.opts.Layouts, f.opts.MostLayouts = source.GoTestLayouts, source.GoTestMostLayouts
		}
		return f.goTest, f.refuse("--go-test", "suite", "main")
	}
	f.suite.Tags = f.goTest.Tags
	return f.suite, f.refuse("a shuffle suite", "skip", "benchtime", "own-benchmarks")
}

func (f *gateFlags) usesCommands() bool {
	return f.cmd.Flags().Changed("base-cmd") || f.cmd.Flags().Changed("head-cmd")
}

// refuse reports the first of the named flags that was given, since mode would ignore it.
func (f *gateFlags) refuse(mode string, names ...string) error {
	if i := slices.IndexFunc(names, f.cmd.Flags().Changed); i >= 0 {
		return fmt.Errorf("--%s does not go with %s; leave it out", names[i], mode)
	}
	return nil
}

// repeatedFlags are those that affect how one benchmark is measured, apart from which it is.
var repeatedFlags = strings.Fields("merge-base suite main base-cmd head-cmd skip tags benchtime own-benchmarks threshold budget layouts timeout")

// setCommands gives each explanation the command line that measures its benchmark alone.
func (f *gateFlags) setCommands(why []gate.Explanation, start ...string) {
	for _, name := range repeatedFlags {
		switch flag := f.cmd.Flags().Lookup(name); {
		case flag == nil || !flag.Changed:
		case flag.Value.Type() == "bool":
			start = append(start, "--"+name+"="+flag.Value.String())
		default:
			start = append(start, "--"+name, flag.Value.String())
		}
	}
	for _, a := range f.opts.Rule.Accept {
		start = append(start, "--accept", a.String())
	}
	for i := range why {
		words := slices.Clone(start)
		for _, pkg := range why[i].Selection.Packages {
			words = append(words, "--go-test", pkg)
		}
		why[i].Command = quoteWords(append(words, "--bench", why[i].Selection.Bench.String()))
	}
}

// quoteWords makes a line that a POSIX shell splits into these words.
func quoteWords(words []string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789%+,-./:=@_"
	quoted := make([]string, len(words))
	for i, word := range words {
		if quoted[i] = word; word == "" || strings.Trim(word, plain) != "" {
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}
