// Package benchfile reads and writes Go's benchmark format. It reads files as people save
// them: plain or from "go test -json", in UTF-8 or UTF-16, with any line ends, among logs.
//
// [Load] reads a file and refuses one that is empty, damaged or from a failed
// run. [Read] parses only, and leaves that judgement to [File.Check]. A [File]
// holds a [Benchmark] for each name under each configuration, and a Benchmark
// holds a [Series] of samples for each unit. [AppendResult] and the other Append
// functions each write one kind of line.
package benchfile

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/perf/benchfmt"
	"golang.org/x/perf/benchunit"

	"github.com/shufflebench/shufflebench/harness/internal/slicex"
	"github.com/shufflebench/shufflebench/internal/abridge"
)

// Time is the unit of wall time once it has been tidied.
const Time = "sec/op"

// A File is the content of one result file.
type File struct {
	Name       string
	Benchmarks []*Benchmark // in order of first appearance
	Units      benchfmt.UnitMetadataMap
	Skipped    []string // names without the "Benchmark" prefix
	// Failures are the names that failed, as the file gives them. One is empty if
	// a line says only that the run failed.
	Failures []string
	failedAt int // the line of the first failure
	// NotFinite lists the units of which a NaN or an infinity was left out.
	NotFinite []string
	Comments  []Comment
}

// A Comment is a line of the form "# KEY: VALUE". benchstat ignores it.
type Comment struct {
	Line       int
	Key, Value string
}

// The keys of the comments in which bench run describes itself and each of its cases.
const (
	RunKeyPrefix = "shufflebench-run-"
	RunKey       = RunKeyPrefix + "v1"
	CaseKey      = "case"
)

// A Benchmark is every sample of one name under one configuration.
type Benchmark struct {
	Name   string            // without the "Benchmark" prefix, with any "-8"
	Config map[string]string // the header lines in force; shared, so read only
	Iters  int               // of the last sample
	Series []Series
}

// A Series is a benchmark's samples in one unit, in the order of the file.
type Series struct {
	Unit    string // tidied, as benchstat shows it: "sec/op", "B/s"
	Written string // as the file has it: "ns/op", "MB/s"
	Values  []float64
}

// Find returns the samples in a tidied unit, or nil.
func (b *Benchmark) Find(unit string) *Series {
	for i := range b.Series {
		if b.Series[i].Unit == unit {
			return &b.Series[i]
		}
	}
	return nil
}

// Values returns the values in a tidied unit, or nil.
func (b *Benchmark) Values(unit string) []float64 {
	if series := b.Find(unit); series != nil {
		return series.Values
	}
	return nil
}

// Add appends a sample to one of the file's benchmarks. A value that is not
// finite, such as a ratio over zero, is only noted.
func (f *File) Add(b *Benchmark, value float64, written string) {
	unit, factor := Tidy(written)
	if math.IsNaN(value) || math.IsInf(value, 0) {
		if !slices.Contains(f.NotFinite, unit) {
			f.NotFinite = append(f.NotFinite, unit)
		}
		return
	}
	series := b.Find(unit)
	if series == nil {
		b.Series = append(b.Series, Series{Unit: unit, Written: written})
		series = &b.Series[len(b.Series)-1]
	}
	series.Values = append(series.Values, value*factor)
}

// Declare records what a line "Unit WRITTEN KEY=VALUE" would say.
func (f *File) Declare(written, key, value string) {
	if f.Units == nil {
		f.Units = benchfmt.UnitMetadataMap{}
	}
	unit, _ := Tidy(written)
	at := benchfmt.UnitMetadataKey{Unit: unit, Key: key}
	f.Units[at] = &benchfmt.UnitMetadata{UnitMetadataKey: at, OrigUnit: written, Value: value}
}

// Skips tells whether the run skipped that benchmark, or one of which it is a sub-benchmark.
func (f *File) Skips(name string) bool {
	return slices.ContainsFunc(f.Skipped, func(skipped string) bool {
		rest, ok := strings.CutPrefix(name, skipped)
		procs, suffixed := strings.CutPrefix(rest, "-")
		return ok && (rest == "" || rest[0] == '/' || suffixed && strings.Trim(procs, "0123456789") == "")
	})
}

// Tidy gives the base unit of a written one ("sec/op" for "ns/op"), and the factor that converts to
// it. It also knows the units of time that tools other than "go test" print.
func Tidy(written string) (unit string, factor float64) {
	switch written {
	case "s/op":
		return Time, 1
	case "ms/op":
		return Time, 1e-3
	case "us/op", "µs/op", "μs/op":
		return Time, 1e-6
	}
	factor, unit = benchunit.Tidy(1, written)
	return unit, factor
}

// Untidy converts a value back to its written unit, and rounds away the error of the two conversions.
func Untidy(value float64, written string) float64 {
	if _, factor := Tidy(written); factor != 1 {
		value, _ = strconv.ParseFloat(strconv.FormatFloat(value/factor, 'g', 15, 64), 64) // any formatted float parses
	}
	return value
}

// IsTime tells whether a tidied unit is in seconds, as "sec/op" and "map-sec/op" are.
func IsTime(unit string) bool {
	numerator, _, _ := strings.Cut(unit, "/")
	return slices.Contains(strings.Split(numerator, "-"), "sec")
}

// Check reports a file that records a failure or holds no result.
func (f *File) Check() error {
	switch {
	case len(f.Failures) > 0:
		names := slicex.Where(f.Failures, func(name string) bool { return name != "" })
		return fmt.Errorf("%s:%d: %s failed%s; fix that and measure again",
			f.Name, f.failedAt, cmp.Or(abridge.List(names, 8), "the run"), f.skipNote())
	case len(f.Benchmarks) == 0:
		return fmt.Errorf("%s: no benchmark results%s; expected lines such as %q, as go test -bench prints them",
			f.Name, f.skipNote(), "BenchmarkName-8 100 1234 ns/op")
	}
	return nil
}

func (f *File) skipNote() string {
	if len(f.Skipped) == 0 {
		return ""
	}
	return " (skipped: " + abridge.List(f.Skipped, 8) + ")"
}
