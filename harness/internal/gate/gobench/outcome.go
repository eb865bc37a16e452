package gobench

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"golang.org/x/perf/benchfmt"

	"github.com/shufflebench/shufflebench/harness/internal/benchfile"
)

// A Status is how a benchmark ended.
type Status string

// The statuses. A benchmark also fails when one of its sub-benchmarks does.
const (
	Measured Status = "measured"
	IsParent Status = "parent" // of sub-benchmarks, and so has no result
	Skipped  Status = "skipped"
	Failed   Status = "failed"
)

// An Outcome is one run of one benchmark.
type Outcome struct {
	Name   string // with "Benchmark", without "-8"
	Status Status
	Reason string // the last that it logged, or how its process ended

	N int
	// Warmed says that an iteration ran before those N. With B.Loop, or if N is 1, none does.
	Warmed bool
	// Wall includes its set-up, and the time for which its timer was stopped.
	Timed, Wall            time.Duration
	Bytes                  int64 // as given to SetBytes
	Allocs, AllocatedBytes uint64
	Metrics                map[string]float64 // from ReportMetric
}

// Values gives what go test would print, by unit, but with the fractions of
// allocations, and a time even if the benchmark hides it.
func (o *Outcome) Values() map[string]float64 {
	perOp := func(total uint64, parts float64) float64 {
		return math.Round(parts*float64(total)/float64(o.N)) / parts
	}
	values := map[string]float64{"B/op": perOp(o.AllocatedBytes, 10), "allocs/op": perOp(o.Allocs, 1e4)}
	if o.Bytes > 0 && o.Timed > 0 {
		values["MB/s"] = float64(o.Bytes) * float64(o.N) / 1e6 / o.Timed.Seconds()
	}
	maps.Copy(values, o.Metrics)
	if ns := values["ns/op"]; !(ns > 0) || math.IsInf(ns, 0) {
		values["ns/op"] = float64(o.Timed) / float64(o.N)
	}
	return values
}

// AddTo adds the outcome to a file of results.
func (o *Outcome) AddTo(file *benchfile.File, name string, config map[string]string) {
	b := &benchfile.Benchmark{Name: name, Config: config, Iters: o.N}
	values := o.Values()
	for _, unit := range slices.Concat([]string{"ns/op", "MB/s", "B/op", "allocs/op"}, slices.Sorted(maps.Keys(o.Metrics))) {
		if value, ok := values[unit]; ok {
			file.Add(b, value, unit)
			delete(values, unit)
		}
	}
	file.Benchmarks = append(file.Benchmarks, b)
}

// A Run is what one process did. A nil Run ran nothing.
type Run struct {
	// Crashed is the benchmark in which the process ended, if it did in one.
	Crashed *Outcome

	outcomes []*Outcome // in the order in which they ended
	byName   map[string]*Outcome
	exit     error
	output   []byte
}

// Add records an outcome from an earlier process, such as one that crashed.
func (r *Run) Add(o *Outcome) { r.outcomes, r.byName[o.Name] = append(r.outcomes, o), o }

// Results lists the benchmarks that were measured, in order.
func (r *Run) Results() []*Outcome { return r.With(Measured) }

// With lists the benchmarks that ended in one of these ways, in order.
func (r *Run) With(statuses ...Status) []*Outcome {
	if r == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(r.outcomes), func(o *Outcome) bool { return !slices.Contains(statuses, o.Status) })
}

// Nearest is the outcome of that benchmark or, if it never started, of the
// closest one above it. It is nil if not even its function started.
func (r *Run) Nearest(name string) *Outcome {
	for ; name != "" && r != nil; name = Parent(name) {
		if o := r.byName[name]; o != nil {
			return o
		}
	}
	return nil
}

// Measured returns nil unless that benchmark ran to a result.
func (r *Run) Measured(name string) *Outcome {
	if o := r.Nearest(name); o != nil && o.Name == name && o.Status == Measured {
		return o
	}
	return nil
}

// Lacks tells whether the run proves that there is no such benchmark: its parent ran to the end
// without giving it a result.
func (r *Run) Lacks(name string) bool {
	o := r.Nearest(name)
	return o != nil && (o.Status == IsParent || o.Status == Measured && o.Name != name)
}

// Explain says why a benchmark has no result.
func (r *Run) Explain(name string) string {
	what, why := "the test binary ended without running it", lastLine(string(r.output))
	switch o := r.Nearest(name); {
	case r.Lacks(name):
		return "the code above it ends without running it"
	case o != nil && o.Status == Skipped:
		what, why = o.Name+" skips itself", o.Reason
	case o != nil:
		what, why = o.Name+" failed", o.Reason
	case r.exit != nil:
		why = r.exit.Error()
	}
	return strings.TrimSuffix(what+": "+why, ": ")
}

// Failure is the first benchmark that failed, or else the process's own failure, or nil.
func (r *Run) Failure() error {
	if failed := r.With(Failed); len(failed) > 0 {
		return errors.New(r.Explain(failed[0].Name))
	}
	if r.exit != nil {
		return fmt.Errorf("the test binary failed: %w", r.exit)
	}
	return nil
}

// EndedBadly tells whether the process failed although no benchmark did.
func (r *Run) EndedBadly() bool { return r.exit != nil && len(r.With(Failed)) == 0 }

// Declared gives the processor's name and the well-formed Unit lines that the
// process printed.
func (r *Run) Declared() (cpu string, units benchfmt.UnitMetadataMap) {
	var declarations []byte
	for line := range bytes.Lines(r.output) {
		if name, ok := bytes.CutPrefix(line, []byte("cpu: ")); ok && cpu == "" {
			cpu = string(bytes.TrimSpace(name))
		} else if bytes.HasPrefix(line, []byte("Unit ")) {
			declarations = append(declarations, line...)
		}
	}
	parser := benchfmt.NewReader(bytes.NewReader(declarations), "")
	for parser.Scan() {
	}
	return cpu, parser.Units()
}
