// Package source holds the gate's ways to measure a version: [Suite] for
// shuffle cases, [GoTest] for testing.B benchmarks, and [Commands] for anything
// that prints Go benchmark lines. [CompareFiles] judges results that were saved earlier.
package source

import "regexp"

// appendFlags takes a name and a value for each flag, and adds those whose value is not empty.
func appendFlags(flags []string, pairs ...string) []string {
	for i := 0; i < len(pairs); i += 2 {
		if pairs[i+1] != "" {
			flags = append(flags, pairs[i], pairs[i+1])
		}
	}
	return flags
}

func exactly(name string) string { return "^" + regexp.QuoteMeta(name) + "$" }

// selects matches a name with or without its "Benchmark".
func selects(pattern *regexp.Regexp, name string) bool {
	return pattern.MatchString(name) || pattern.MatchString("Benchmark"+name)
}
