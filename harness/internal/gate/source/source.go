// Package source holds the gate's ways to measure a version: [Suite] for
// shuffle cases, [GoTest] for testing.B benchmarks, and [Commands] for anything
// that prints Go benchmark lines. [CompareFiles] judges results that were saved earlier.
package source

import (
	"fmt"
	"os"
	"regexp"

	"golang.org/x/mod/modfile"

	"github.com/shufflebench/shufflebench/harness/internal/gate"
	"github.com/shufflebench/shufflebench/harness/internal/gate/checkout"
	"github.com/shufflebench/shufflebench/harness/internal/gate/verdict"
)

// exactly is the expression for one name. Like package regexp, it reads a byte that is not UTF-8 as U+FFFD.
func exactly(name string) string { return "^" + regexp.QuoteMeta(string([]rune(name))) + "$" }

func byName(id verdict.ID) gate.Selection {
	return gate.Selection{Bench: regexp.MustCompile(exactly(id.Name))}
}

// selects matches a name with or without its "Benchmark".
func selects(pattern *regexp.Regexp, name string) bool {
	return pattern.MatchString(name) || pattern.MatchString("Benchmark"+name)
}

// toolchainNote names each side's Go version, and warns if the gate could not measure a change of
// toolchain or could not relink.
func toolchainNote(base, head *checkout.Module) string {
	built := fmt.Sprintf("The base was built with %s, and the head with %s.", base.GoVersion, head.GoVersion)
	if old, asked := askedToolchain(base), askedToolchain(head); old != asked && old != "" && base.GoVersion == head.GoVersion {
		built += fmt.Sprintf(" Their go.mod files ask for %s and %s: that change of toolchain was not measured. GOTOOLCHAIN chooses.", old, asked)
	}
	if !base.CanRelink() || !head.CanRelink() {
		built += " Before Go 1.23 a program has one layout, so code placement can pass for a change; build with a newer Go to rule that out."
	}
	return built
}

func askedToolchain(m *checkout.Module) string {
	text, _ := os.ReadFile(m.GoMod) // without the file, it asks for none
	switch mod, err := modfile.Parse(m.GoMod, text, nil); {
	case err != nil:
	case mod.Toolchain != nil:
		return mod.Toolchain.Name
	case mod.Go != nil:
		return "go" + mod.Go.Version
	}
	return ""
}
