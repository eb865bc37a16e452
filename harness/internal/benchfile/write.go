package benchfile

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
)

// AppendHeader appends a line of configuration, which applies to the results after it.
func AppendHeader(dst []byte, key, value string) []byte {
	return fmt.Appendf(dst, "%s: %s\n", key, strings.ReplaceAll(value, "\n", " "))
}

// AppendUnit appends a Unit line. Each property is KEY=VALUE, such as "better=lower".
func AppendUnit(dst []byte, written string, properties ...string) []byte {
	return fmt.Appendf(dst, "Unit %s %s\n", written, strings.Join(properties, " "))
}

// AppendComment appends a [Comment] whose value is v as JSON.
func AppendComment(dst []byte, key string, v any) ([]byte, error) {
	text, err := json.Marshal(v)
	// A string may quote a test's "--- FAIL:", which readers of the file look for.
	text = bytes.ReplaceAll(text, []byte("--- "), []byte(`---\u0020`))
	return fmt.Appendf(dst, "# %s: %s\n", key, text), err
}

// A Measurement is one value of a result line, in its unit as written.
type Measurement struct {
	Value float64
	Unit  string
}

// AppendResult appends one sample of a benchmark. The name has no "Benchmark" prefix.
func AppendResult(dst []byte, name string, iters int, sample []Measurement) []byte {
	dst = fmt.Appendf(dst, "Benchmark%s\t%d", name, iters)
	for _, m := range sample {
		dst = fmt.Appendf(dst, "\t%s %s", strconv.FormatFloat(m.Value, 'f', -1, 64), m.Unit)
	}
	return append(dst, '\n')
}

// AppendNoResult appends go test's line for a benchmark whose outcome is "SKIP" or "FAIL".
func AppendNoResult(dst []byte, outcome, name, why string) []byte {
	return fmt.Appendf(dst, "--- %s: Benchmark%s (%s)\n", outcome, name, why)
}
