package benchfile

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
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
	c := collector{lines: newLines(r, &File{Name: name}), sections: map[string]section{}}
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
	if err := parser.Err(); err != nil {
		return nil, cmp.Or(c.err, err)
	}
	c.file.Units = parser.Units()
	return c.file, nil
}

// A section is the benchmarks that share one configuration, by name.
type section map[string]*Benchmark

// A collector adds what benchfmt parses to the file.
type collector struct {
	*lines
	sections map[string]section
	config   map[string]string
	current  section
	values   int
}

func (c *collector) add(r *benchfmt.Result) error {
	if c.headerChanged {
		c.enterSection(r.Config)
		c.headerChanged = false
	}
	b := c.current[string(r.Name)]
	known := b != nil
	if !known {
		b = &Benchmark{Name: string(r.Name), Config: c.config, Series: make([]Series, 0, len(r.Values))}
		c.current[b.Name] = b
		c.file.Benchmarks = append(c.file.Benchmarks, b)
	}
	if c.values += len(r.Values); c.values > maxValues {
		return c.errorf("more than %d values; split the file", maxValues)
	}
	b.Iters = r.Iters
	units := len(b.Series)
	for _, v := range r.Values {
		value, written := cmp.Or(v.OrigValue, v.Value), cmp.Or(v.OrigUnit, v.Unit) // Orig is set only if benchfmt tidied it
		if math.IsNaN(value) || math.IsInf(value, 0) {
			if unit, _ := Tidy(written); unit == Time {
				return c.errorf("%v %s is not a measurement; fix the benchmark or remove the line", value, written)
			}
		}
		c.file.Add(b, value, written)
	}
	if len(b.Series) == 0 {
		return c.errorf("no value of this line is a measurement; fix the benchmark or remove the line")
	}
	// A last line that was cut inside a unit, or between two, still parses, but its units differ from earlier lines'.
	if c.unterminated && known && (len(b.Series) != units || len(r.Values) != units) {
		return c.cutShort()
	}
	return nil
}

func (c *collector) enterSection(header []benchfmt.Config) {
	c.config = map[string]string{}
	for _, h := range header {
		c.config[h.Key] = string(h.Value)
	}
	key := fmt.Sprintf("%q", c.config) // fmt sorts a map
	if c.sections[key] == nil {
		c.sections[key] = section{}
	}
	c.current = c.sections[key]
}

func (c *collector) syntaxError(e *benchfmt.SyntaxError) error {
	text := string(c.text)
	if strings.HasPrefix(text, "Unit") {
		if !strings.Contains(text, "=") {
			return nil // a sentence, such as "Unit tests passed"
		}
		return c.errorf("bad Unit line: %s", e.Msg)
	}
	if c.unterminated {
		return c.cutShort()
	}
	if !strings.Contains(text, "/op") && !resultStart.MatchString(text) {
		return nil // a log line that starts with a benchmark's name
	}
	advice := tornAdvice
	if strings.HasPrefix(e.Msg, "parsing measurement") {
		advice = fmt.Sprintf("write each value as a plain number and a unit, like %q", "1234.5 ns/op")
	}
	return c.errorf("%.60q is not a whole result (%s); %s", text, e.Msg, advice)
}
