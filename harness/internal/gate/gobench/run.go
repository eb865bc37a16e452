package gobench

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"

	"github.com/shufflebench/shufflebench/harness/internal/gate/checkout"
	"github.com/shufflebench/shufflebench/harness/internal/proc"
)

// A Binary is a package's tests, built with [Overlay].
type Binary struct {
	Program *checkout.Program
	Dir     string // the package's
	// Bench and Skip select benchmarks as go test's flags do.
	Bench, Skip string
}

// A Request says which of the selected benchmarks to run.
type Request struct {
	// Counts gives iterations by name, and Others for the names that it lacks.
	// Zero skips a benchmark.
	Counts  map[string]int
	Others  int
	Layout  int
	Profile string // if set, where to write a CPU profile
}

func (r Request) text(mirror string) []byte {
	text := fmt.Appendf(nil, "%s\n%d *", mirror, r.Others)
	for name, count := range r.Counts {
		for parent := Parent(name); parent != "" && count > 0; parent = Parent(parent) {
			if _, listed := r.Counts[parent]; !listed {
				text = fmt.Appendf(text, "\n1 %s", parent)
			}
		}
		text = fmt.Appendf(text, "\n%d %s", count, name)
	}
	return text
}

// Parent takes the last level off a name. A function's name has no parent.
func Parent(name string) string { return name[:max(0, strings.LastIndexByte(name, '/'))] }

// Function is the first level of a name.
func Function(name string) string {
	function, _, _ := strings.Cut(name, "/")
	return function
}

// Run runs the binary once. A crash, or the end of ctx, is reported in the [Run]. An error means that
// the request could not be written, or the log could not be read.
func (b *Binary) Run(ctx context.Context, r Request) (*Run, error) {
	tree := b.Program.Module.Tree
	stem := filepath.Join(tree.Scratch, "benchmarks")
	if err := errors.Join(os.WriteFile(stem+".request", r.text(tree.Mirror), 0o600), os.WriteFile(stem+".log", nil, 0o600)); err != nil {
		return nil, err
	}
	args := []string{b.Program.Path(r.Layout), "-test.run=^$", "-test.bench=" + b.Bench, "-test.cpu=" + strconv.Itoa(runtime.GOMAXPROCS(0))}
	if b.Skip != "" {
		args = append(args, "-test.skip="+b.Skip)
	}
	if r.Profile != "" {
		args = append(args, "-test.cpuprofile="+r.Profile)
	}
	out, exit := proc.Command{Dir: b.Dir, Env: append([]string{"SHUFFLEBENCH_GATE=" + stem}, tree.Env...), Args: args, Chatty: true}.Output(ctx)
	log, err := os.ReadFile(stem + ".log")
	if err != nil {
		return nil, err
	}
	run := &Run{exit: exit, byName: map[string]*Outcome{}, output: out}
	unfinished, err := run.read(log)
	if len(unfinished) > 0 {
		run.exit = cmp.Or(exit, errors.New("the process exited with status 0 in the middle of it"))
		for _, o := range unfinished {
			o.Status, o.Reason = Failed, run.exit.Error()
		}
		run.Crashed = unfinished[len(unfinished)-1]
		run.outcomes = append(run.outcomes, run.Crashed)
	}
	return run, err
}

// read returns the benchmarks that started and did not end, outermost first.
func (r *Run) read(log []byte) (open []*Outcome, err error) {
	for line := range strings.Lines(string(log[:bytes.LastIndexByte(log, '\n')+1])) {
		switch kind, rest, _ := strings.Cut(line, " "); {
		case kind == "start":
			o := &Outcome{Metrics: map[string]float64{}}
			_, err = fmt.Sscanf(rest, "%q", &o.Name)
			open, r.byName[o.Name] = append(open, o), o
		case kind == "metric" && len(open) > 0:
			var unit string
			var value float64
			_, err = fmt.Sscanf(rest, "%q %g", &unit, &value)
			open[len(open)-1].Metrics[unit] = value
		case kind == "end" && len(open) > 0:
			o := open[len(open)-1]
			_, err = fmt.Sscanf(rest, "%s %t %d %d %d %d %d %d %q", &o.Status, &o.Warmed, &o.N, &o.Timed, &o.Wall, &o.Bytes, &o.Allocs, &o.AllocatedBytes, &o.Reason)
			o.Reason = lastLine(o.Reason)
			open, r.outcomes = open[:len(open)-1], append(r.outcomes, o)
		default:
			err = errors.New("it is out of place")
		}
		if err != nil {
			return nil, fmt.Errorf("the benchmarks' log has the line %.100q: %w", line, err)
		}
	}
	return open, nil
}

func lastLine(text string) string {
	text = strings.TrimSpace(text)
	return fmt.Sprintf("%.300s", strings.TrimSpace(text[strings.LastIndexByte(text, '\n')+1:]))
}
