// Package source holds the gate's ways to measure a version: [Suite] for
// shuffle cases, [GoTest] for testing.B benchmarks, and [Commands] for anything
// that prints Go benchmark lines. [CompareFiles] judges results that were saved earlier.
package source

import (
	"regexp"

	"github.com/shufflebench/shufflebench/harness/internal/gate"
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
