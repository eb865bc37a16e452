package benchfile

import (
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strings"

	"golang.org/x/perf/benchfmt"
)

// maxValues bounds the memory that one file takes, at 8 bytes a value.
const maxValues = 100_000_000

// Load reads and checks the file at path.
func Load(path string) (*File, error) {
	r, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	f, err := Read(r, path)
	if err := errors.Join(err, r.Close()); err != nil {
		return nil, err
	}
	return f, f.Check()
}

// Read parses results. A result that is split or cut short, or a time that is not a finite
// number, is an error that gives name and the line.
func Read(r io.Reader, name string) (*File, error) {
	file := &File{Name: name}
	c := collector{file: file, lines: newLines(r, file), sections: map[string]*section{}}
	parser := benchfmt.NewReader(c.lines, name)
	for parser.Scan() {
		var err error
		switch record := parser.Result().(type) {
		case *benchfmt.Result:
			err = c.add(record)
		case *benchfmt.SyntaxError:
			err = c.syntaxError(record)
		}
		if err != nil {
			return nil, err
		}
	}
	if located, ok := errors.AsType[*lineError](parser.Err()); ok {
		return nil, located
	}
	file.Units = parser.Units()
	return file, parser.Err()
}

// A section is the benchmarks that share one configuration.
type section struct {
	config map[string]string
	byName map[string]*Benchmark
}

type collector struct {
	file     *File
	lines    *lines
	sections map[string]*section
	current  *section
	values   int
}

func (c *collector) add(r *benchfmt.Result) error {
	if c.lines.headerChanged {
		c.enterSection(r.Config)
		c.lines.headerChanged = false
	}
	b := c.current.byName[string(r.Name)]
	known := b != nil
	if !known {
		b = &Benchmark{Name: string(r.Name), Config: c.current.config, Series: make([]Series, 0, len(r.Values))}
		c.current.byName[b.Name] = b
		c.file.Benchmarks = append(c.file.Benchmarks, b)
	}
	if c.values += len(r.Values); c.values > maxValues {
		return c.lines.errorf("more than %d values; split the file", maxValues)
	}
	b.Iters = r.Iters
	units := len(b.Series)
	for _, v := range r.Values {
		value, written := v.Value, v.Unit
		if v.OrigUnit != "" {
			value, written = v.OrigValue, v.OrigUnit
		}
		if math.IsNaN(value) || math.IsInf(value, 0) {
			if unit, _ := Tidy(written); unit == Time {
				return c.lines.errorf("%v %s is not a measurement; fix the benchmark or remove the line", value, written)
			}
		}
		c.file.Add(b, value, written)
	}
	if len(b.Series) == 0 {
		return c.lines.errorf("no value of this line is a measurement; fix the benchmark or remove the line")
	}
	// A last line that was cut inside a unit, or between two, still parses, but its units differ from earlier lines'.
	if c.lines.unterminated && known && (len(b.Series) != units || len(r.Values) != units) {
		return c.lines.cutShort()
	}
	return nil
}

func (c *collector) enterSection(header []benchfmt.Config) {
	entries := make([]string, len(header))
	for i, h := range header {
		entries[i] = h.Key + ":" + string(h.Value)
	}
	slices.Sort(entries)
	key := strings.Join(entries, "\n")
	if c.current = c.sections[key]; c.current != nil {
		return
	}
	c.current = &section{config: map[string]string{}, byName: map[string]*Benchmark{}}
	for _, h := range header {
		c.current.config[h.Key] = string(h.Value)
	}
	c.sections[key] = c.current
}

func (c *collector) syntaxError(e *benchfmt.SyntaxError) error {
	text := string(c.lines.text)
	if strings.HasPrefix(text, "Unit") {
		if !strings.Contains(text, "=") {
			return nil // a sentence, such as "Unit tests passed"
		}
		return c.lines.errorf("bad Unit line: %s", e.Msg)
	}
	if c.lines.unterminated {
		return c.lines.cutShort()
	}
	if !strings.Contains(text, "/op") && !resultStart.MatchString(text) {
		return nil // a log line that starts with a benchmark's name
	}
	advice := tornAdvice
	if strings.HasPrefix(e.Msg, "parsing measurement") {
		advice = fmt.Sprintf("write each value as a plain number and a unit, like %q", "1234.5 ns/op")
	}
	return c.lines.errorf("%.60q is not a whole result (%s); %s", text, e.Msg, advice)
}
