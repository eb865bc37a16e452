// Package source holds the gate's ways to measure a version: [Suite] for
// shuffle cases, [GoTest] for testing.B benchmarks, and [Commands] for anything
// that prints Go benchmark lines.
package source

import "regexp"

// appendFlags adds each flag whose value, which follows it, is not empty.
func appendFlags(flags []string, pairs ...string) []string {
	for i := 0; i < len(pairs); i += 2 {
		if pairs[i+1] != "" {
			flags = append(flags, pairs[i], pairs[i+1])
		}
	}
	return flags
}

func exactly(name string) string { return "^" + regexp.QuoteMeta(name) + "$" }
