// Package unit is the table of what a sample reports. A row gives a unit's name, its
// direction, its source and its heading. The name's suffix decides how values are written.
package unit

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/perf/benchunit"

	"github.com/shufflebench/shufflebench/harness/internal/benchfile"
	"github.com/shufflebench/shufflebench/harness/internal/render"
	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/engine"
)

// A Row defines one unit.
type Row struct {
	// Name is as result files have it.
	Name string
	// Heading is for a table's column.
	Heading string
	Better  Direction
	// Exact marks a count that a case's settings decide. The other counts depend on
	// when tasks overlap, or on when they spill.
	Exact bool
	// WholeJob marks a unit that means nothing for one executor of a cluster.
	WholeJob bool
	Source   func(*Observed) float64
}

// A Direction says which values of a unit are better, as a "Unit" line of a result file does.
type Direction string

// The directions.
const (
	Lower  Direction = "lower"
	Higher Direction = "higher"
)

// Observed is all that was seen of one job.
type Observed struct {
	engine.Metrics
	Usage
	// InputBytes is the size of the input, CheckedRows the rows that the check of
	// the output counted, and Faults how many were injected.
	InputBytes, CheckedRows, Faults int64
}

// Usage is what a job took of a process, beyond what the engine counts.
type Usage struct {
	CPU                 time.Duration
	PeakRSS, FileWrites int64
	// RSSGrowth is the part of PeakRSS that came with the job.
	RSSGrowth int64
	// FileBytes is at least what was written to scratch files.
	FileBytes int64
}

// Plus is the usage of two processes together.
func (u Usage) Plus(v Usage) Usage {
	return Usage{u.CPU + v.CPU, u.PeakRSS + v.PeakRSS, u.FileWrites + v.FileWrites, u.RSSGrowth + v.RSSGrowth, u.FileBytes + v.FileBytes}
}

// All is the table, in the order of a result line.
var All = withDefaults(slices.Concat([]Row{
	{Name: "ns/op", Heading: "time", WholeJob: true, Source: func(o *Observed) float64 { return float64(o.Wall) }},
	{Name: "cpu-ns/op", Heading: "CPU", Source: func(o *Observed) float64 { return float64(o.CPU) }},
	{Name: "map-sec/op", Heading: "map", WholeJob: true, Source: func(o *Observed) float64 { return seconds(o.Map) }},
	{Name: "reduce-sec/op", Heading: "reduce", WholeJob: true, Source: func(o *Observed) float64 { return seconds(o.Reduce) }},
	{Name: "MB/s", Better: Higher, WholeJob: true, Source: func(o *Observed) float64 { return Throughput(o.InputBytes, o.Wall) }},
	{Name: "rows", Exact: true, Source: func(o *Observed) float64 { return float64(o.CheckedRows) }},
}, counterRows(), []Row{
	{Name: "file-writes", Heading: "writes", Source: func(o *Observed) float64 { return float64(o.FileWrites) }},
	{Name: "peak-rss-bytes", Heading: "peak RSS", Source: func(o *Observed) float64 { return float64(o.PeakRSS) }},
	{Name: "skew", WholeJob: true, Source: func(o *Observed) float64 { return math.Round(o.Skew*1000) / 1000 }},
	{Name: "faults", WholeJob: true, Source: func(o *Observed) float64 { return float64(o.Faults) }},
	{Name: "retries", WholeJob: true, Source: func(o *Observed) float64 { return float64(o.Retries) }},
}))

// counterRows has a row for each field of [shuffle.Counters], from its tags.
func counterRows() (rows []Row) {
	for tag := range new(shuffle.Counters).All() {
		row := Row{Name: tag.Get("unit"), Heading: tag.Get("heading"), Exact: tag.Get("exact") == "true"}
		row.Source = func(o *Observed) (value float64) {
			for t, counter := range o.All() {
				if t == tag {
					value = float64(*counter)
				}
			}
			if isIn(row.Name, "sec") {
				return seconds(time.Duration(value))
			}
			return value
		}
		rows = append(rows, row)
	}
	return rows
}

func withDefaults(rows []Row) []Row {
	for i, row := range rows {
		rows[i].Heading, rows[i].Better = cmp.Or(row.Heading, row.Name), cmp.Or(row.Better, Lower)
	}
	return rows
}

// Heading is for the column of a unit, which need not be in the table.
func Heading[Name ~string](name Name) string {
	if at := slices.IndexFunc(All, func(r Row) bool { return r.Name == string(name) }); at >= 0 {
		return All[at].Heading
	}
	return string(name)
}

// Format writes a value as its unit's name suggests: as a time, a size or a count.
func Format[Name ~string](value float64, name Name) string {
	switch name := string(name); {
	case isIn(name, "ns"):
		return render.Duration(value / 1e9)
	case isIn(name, "sec"):
		return render.Duration(value)
	case isIn(name, "bytes"), isIn(name, "B"):
		return render.Bytes(value)
	}
	return render.Count(value)
}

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

// isIn reports whether a unit is in this measure: "map-sec/op" is in "sec".
func isIn(name, measure string) bool {
	numerator, _, _ := strings.Cut(name, "/")
	return numerator == measure || strings.HasSuffix(numerator, "-"+measure)
}

// Throughput is in MB/s, rounded up so that only an empty input gives zero.
func Throughput(bytes int64, wall time.Duration) float64 {
	return math.Ceil(float64(bytes)/1e3/max(wall, 1).Seconds()) / 1e3
}

func seconds(d time.Duration) float64 { return float64(d.Microseconds()) / 1e6 }
