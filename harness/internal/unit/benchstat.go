package unit

import (
	"strconv"

	"golang.org/x/perf/benchunit"

	"github.com/shufflebench/shufflebench/harness/internal/benchfile"
)

// FormatAsBenchstat writes a value to four digits, as a comparison of two versions needs:
// "1.001µs". The unit is any benchmark's, as benchstat names it ("sec/op", "B/s").
func FormatAsBenchstat(value float64, name string) string {
	switch {
	case benchfile.IsTime(name):
		return benchunit.Scale(value, benchunit.Decimal) + "s"
	case value == float64(int32(value)) && max(value, -value) < 100_000:
		return strconv.Itoa(int(value))
	}
	return benchunit.Scale(value, benchunit.ClassOf(name))
}
