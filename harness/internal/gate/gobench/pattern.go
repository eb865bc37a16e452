package gobench

import (
	"regexp"
	"strings"
)

// A Pattern is a value of go test's -bench or -skip: alternatives, each with an
// expression for every level of a name.
type Pattern [][]*regexp.Regexp

// ParsePattern splits at each "|" and "/" outside brackets, as package testing does.
func ParsePattern(text string) (Pattern, error) {
	if text == "" {
		return nil, nil
	}
	var pattern Pattern
	var levels []*regexp.Regexp
	start := 0
	// A separator is outside all brackets if what comes before it compiles.
	for end := 0; end <= len(text); end++ {
		if end < len(text) && text[end] != '|' && text[end] != '/' {
			continue
		}
		level, err := regexp.Compile(strings.ReplaceAll(text[start:end], " ", "_"))
		if err != nil && end == len(text) {
			return nil, err
		} else if err != nil {
			continue
		}
		levels, start = append(levels, level), end+1
		if end == len(text) || text[end] == '|' {
			pattern, levels = append(pattern, levels), nil
		}
	}
	return pattern, nil
}

// Match tells whether the pattern matches a benchmark function. whole says that it does so without
// restricting the sub-benchmarks.
func (p Pattern) Match(function string) (matched, whole bool) {
	for _, levels := range p {
		if levels[0].MatchString(function) {
			return true, len(levels) == 1
		}
	}
	return false, false
}
