package harness

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/shufflebench/shufflebench/harness/internal/benchfile"
	"github.com/shufflebench/shufflebench/harness/internal/unit"
	"github.com/shufflebench/shufflebench/internal/textio"
)

// A saved run is a file in Go's benchmark format. benchstat splits its tables
// on every header key, so only the machine is in those. What differs between
// commits or between cases is in comments, which it ignores:
//
//	goos: linux
//	# shufflebench-run-v1: {"suite": ..., "build": {"commit": ...}, ...}
//	Unit ns/op better=lower
//	# case: {"case": {"impl": ..., "maps": ...}, "status": "ok", "samples": 5, ...}
//	BenchmarkShuffle/workload=sum-zipf/impl=hash-2  1  81234567 ns/op ...
//
// A case with no samples gets the "--- SKIP" or "--- FAIL" line of go test, so
// that a comparison does not take it for one that was removed.
const (
	runFamily   = "# shufflebench-run-"
	runComment  = runFamily + "v1: "
	caseComment = "# case: "

	maxFileSize = 1 << 30
)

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
	text := fmt.Appendf(nil, "goos: %s\ngoarch: %s\ncpu: %s\n", r.Machine.OS, r.Machine.Arch, r.Machine.CPU)
	text, err := appendComment(text, runComment, savedRun{r, len(r.Results)})
	if err != nil {
		return err
	}
	for _, u := range unit.All {
		text = fmt.Appendf(text, "Unit %s better=%s", u.Name, u.Better)
		if u.Exact && !r.varies(Unit(u.Name)) {
			text = append(text, " assume=exact"...)
		}
		text = append(text, '\n')
	}
	for _, result := range r.Results {
		if text, err = appendComment(text, caseComment, savedResult{result, len(result.Samples)}); err != nil {
			return err
		}
		name := result.Case.Name()
		for _, sample := range result.Samples {
			text = sample.appendLine(text, name)
		}
		switch result.Status {
		case OK:
		case OutOfMemory, Unsupported, NotRun:
			text = fmt.Appendf(text, "--- SKIP: Benchmark%s (%s)\n", name, result.Status)
		default:
			text = fmt.Appendf(text, "--- FAIL: Benchmark%s (%s)\n", name, result.Status)
		}
	}
	_, err = w.Write(text)
	return err
}

func appendComment(dst []byte, prefix string, v any) ([]byte, error) {
	text, err := json.Marshal(v)
	// A detail may quote a test's "--- FAIL:", which readers of the file look for.
	text = bytes.ReplaceAll(text, []byte("--- "), []byte(`---\u0020`))
	return fmt.Appendf(dst, "%s%s\n", prefix, text), err
}

// appendLine appends the sample as a line of Go's benchmark format.
func (m Metrics) appendLine(dst []byte, name string) []byte {
	dst = fmt.Appendf(dst, "Benchmark%s\t1", name)
	for _, u := range unit.All {
		if value, ok := m[Unit(u.Name)]; ok {
			dst = fmt.Appendf(dst, "\t%s %s", strconv.FormatFloat(value, 'f', -1, 64), u.Name)
		}
	}
	return append(dst, '\n')
}

// varies reports whether any case, such as a user's own design, has two values in a unit.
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
	run, saved, err := readComments(string(text), name)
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

func readComments(text, name string) (*Run, []savedResult, error) {
	var run savedRun
	var saved []savedResult
	for i, line := range strings.Split(text, "\n") {
		var err error
		if body, ok := strings.CutPrefix(line, runComment); ok && run.Run == nil {
			run.Run = new(Run)
			err = json.Unmarshal([]byte(body), &run)
		} else if strings.HasPrefix(line, runFamily) {
			return nil, nil, fmt.Errorf("%s:%d: a second run, or one that a newer bench saved; give one run a file, or update bench", name, i+1)
		} else if body, ok := strings.CutPrefix(line, caseComment); ok {
			saved = append(saved, savedResult{Result: new(Result)})
			err = json.Unmarshal([]byte(body), &saved[len(saved)-1])
		}
		if err != nil {
			return nil, nil, fmt.Errorf("%s:%d: damaged comment: %w", name, i+1, err)
		}
	}
	if run.Run == nil {
		return nil, nil, fmt.Errorf("%s %w", name, ErrNoRun)
	}
	if len(saved) != run.Cases {
		return nil, nil, fmt.Errorf("%s has %d of its %d cases; the file was cut short or edited", name, len(saved), run.Cases)
	}
	return run.Run, saved, nil
}

// samplesOf turns columns of tidied values back into samples in the written units.
func samplesOf(b *benchfile.Benchmark) []Metrics {
	var samples []Metrics
	for _, series := range b.Series {
		_, factor := benchfile.Tidy(series.Written)
		for i, value := range series.Values {
			if i == len(samples) {
				samples = append(samples, Metrics{})
			}
			samples[i][Unit(series.Written)] = value / factor
		}
	}
	return samples
}
