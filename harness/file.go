package harness

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/shufflebench/shufflebench/harness/internal/benchfile"
	"github.com/shufflebench/shufflebench/harness/internal/unit"
	"github.com/shufflebench/shufflebench/internal/textio"
)

// A saved run is a file in Go's benchmark format. benchstat starts a new table whenever
// a header's value differs, so the headers describe only the machine. What differs
// between commits or between cases is in comments, which benchstat ignores:
//
//	goos: linux
//	# shufflebench-run-v1: {"suite": ..., "build": {"commit": ...}, ...}
//	Unit ns/op better=lower
//	# case: {"case": {"impl": ..., "maps": ...}, "status": "ok", "samples": 5, ...}
//	BenchmarkShuffle/workload=sum-zipf/impl=hash-2  1  81234567 ns/op ...
//
// A case with no samples gets the "--- SKIP" or "--- FAIL" line of go test, so
// that a comparison does not take it for one that was removed.

const maxFileSize = 1 << 30

// The counts let Read tell a whole file from one that lost lines.
type (
	savedRun struct {
		*Run
		Cases int `json:"cases"`
	}
	savedResult struct {
		*Result
		Count int `json:"samples"`
	}
)

// Write saves the run in Go's benchmark format.
func (r *Run) Write(w io.Writer) error {
	text := benchfile.AppendHeader(nil, "goos", r.Machine.OS)
	text = benchfile.AppendHeader(text, "goarch", r.Machine.Arch)
	text = benchfile.AppendHeader(text, "cpu", r.Machine.CPU)
	text, err := benchfile.AppendComment(text, benchfile.RunKey, savedRun{r, len(r.Results)})
	if err != nil {
		return err
	}
	for _, u := range unit.All {
		properties := []string{"better=" + string(u.Better)}
		if u.Exact && !r.varies(Unit(u.Name)) {
			properties = append(properties, "assume=exact")
		}
		text = benchfile.AppendUnit(text, u.Name, properties...)
	}
	for _, result := range r.Results {
		if text, err = benchfile.AppendComment(text, benchfile.CaseKey, savedResult{result, len(result.Samples)}); err != nil {
			return err
		}
		name := result.Case.Name()
		for _, sample := range result.Samples {
			text = sample.appendLine(text, name)
		}
		switch result.Status {
		case OK:
		case OutOfMemory, Unsupported, NotRun:
			text = benchfile.AppendNoResult(text, "SKIP", name, string(result.Status))
		default:
			text = benchfile.AppendNoResult(text, "FAIL", name, string(result.Status))
		}
	}
	_, err = w.Write(text)
	return err
}

// appendLine appends the sample's result line, with its units in the table's order.
func (m Metrics) appendLine(dst []byte, name string) []byte {
	var sample []benchfile.Measurement
	for _, u := range unit.All {
		if value, ok := m[Unit(u.Name)]; ok {
			sample = append(sample, benchfile.Measurement{Value: value, Unit: u.Name})
		}
	}
	return benchfile.AppendResult(dst, name, 1, sample)
}

// varies reports whether any case has two different values in a unit. A user's own design may do so
// even in a count that is otherwise exact.
func (r *Run) varies(u Unit) bool {
	return slices.ContainsFunc(r.Results, func(result *Result) bool {
		return len(slices.Compact(result.Values(u))) > 1
	})
}

// ErrNoRun says that a file may be in Go's benchmark format, but holds no [Run].
var ErrNoRun = errors.New("was not saved by bench run --out")

// Read loads a run that [Run.Write] saved. Its errors begin with name.
func Read(r io.Reader, name string) (*Run, error) {
	text, err := textio.ReadAll(r, maxFileSize)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	file, err := benchfile.Read(bytes.NewReader(text), name)
	if err != nil {
		return nil, err
	}
	run, saved, err := decodeComments(file)
	if err != nil {
		return nil, err
	}
	benchmarks := map[string]*benchfile.Benchmark{}
	for _, b := range file.Benchmarks {
		benchmarks[b.Name] = b
	}
	for _, s := range saved {
		if b := benchmarks[s.Case.Name()]; b != nil {
			s.Samples = samplesOf(b)
		}
		if len(s.Samples) != s.Count {
			return nil, fmt.Errorf("%s: %s has %d of its %d samples; the file was cut short or edited", name, s.Case.Name(), len(s.Samples), s.Count)
		}
		run.Results = append(run.Results, s.Result)
	}
	return run, nil
}

func decodeComments(file *benchfile.File) (*Run, []savedResult, error) {
	var run savedRun
	var saved []savedResult
	for _, comment := range file.Comments {
		var err error
		switch {
		case comment.Key == benchfile.RunKey && run.Run == nil:
			run.Run = new(Run)
			err = json.Unmarshal([]byte(comment.Value), &run)
		case strings.HasPrefix(comment.Key, benchfile.RunKeyPrefix):
			return nil, nil, fmt.Errorf("%s:%d: a second run, or one that a newer bench saved; give one run a file, or update bench", file.Name, comment.Line)
		case comment.Key == benchfile.CaseKey:
			saved = append(saved, savedResult{Result: new(Result)})
			err = json.Unmarshal([]byte(comment.Value), &saved[len(saved)-1])
		}
		if err != nil {
			return nil, nil, fmt.Errorf("%s:%d: damaged comment: %w", file.Name, comment.Line, err)
		}
	}
	if run.Run == nil {
		return nil, nil, fmt.Errorf("%s %w", file.Name, ErrNoRun)
	}
	if len(saved) != run.Cases {
		return nil, nil, fmt.Errorf("%s has %d of its %d cases; the file was cut short or edited", file.Name, len(saved), run.Cases)
	}
	return run.Run, saved, nil
}

// samplesOf turns columns of tidied values back into samples in the written units.
func samplesOf(b *benchfile.Benchmark) []Metrics {
	var samples []Metrics
	for _, series := range b.Series {
		for i, value := range series.Values {
			if i == len(samples) {
				samples = append(samples, Metrics{})
			}
			samples[i][Unit(series.Written)] = benchfile.Untidy(value, series.Written)
		}
	}
	return samples
}
