package harness

import (
	"fmt"
	"strconv"
)

// A Unit is a quantity that a sample reports, named as result files have it.
type Unit string

// The units. docs/running.md explains them.
const (
	WallNs       Unit = "ns/op"
	CPUNs        Unit = "cpu-ns/op"
	MapSec       Unit = "map-sec/op"
	ReduceSec    Unit = "reduce-sec/op"
	FetchWaitSec Unit = "fetch-wait-sec/op"
	Throughput   Unit = "MB/s"
	Rows         Unit = "rows"
	Files        Unit = "files"
	Segments     Unit = "segments"
	BufferBytes  Unit = "buffer-bytes"
	FileWrites   Unit = "file-writes"
	ShuffleBytes Unit = "shuffle-bytes"
	RemoteBytes  Unit = "remote-bytes"
	Connections  Unit = "connections"
	Requests     Unit = "requests"
	Spills       Unit = "spills"
	SpillBytes   Unit = "spill-bytes"
	Faults       Unit = "faults"
	Retries      Unit = "retries"
	PeakBytes    Unit = "peak-bytes"
	PeakRSS      Unit = "peak-rss-bytes"
	Skew         Unit = "skew"
)

// Units lists the units in the order of a result line.
var Units = []Unit{
	WallNs, CPUNs, MapSec, ReduceSec, FetchWaitSec, Throughput, Rows, Files, Segments, BufferBytes, FileWrites,
	ShuffleBytes, RemoteBytes, Connections, Requests, Spills, SpillBytes, PeakBytes, PeakRSS, Skew, Faults, Retries,
}

// Exact reports whether the unit is a count that a case's shape decides. The
// other counts depend on when tasks overlap, or on when they spill.
func (u Unit) Exact() bool { return u == Rows || u == Files || u == Segments }

// Metrics are the values of one sample.
type Metrics map[Unit]float64

// AppendUnitLines appends the "Unit" lines that go before results. Pass
// [Unit.Exact], or something stricter, as exact.
func AppendUnitLines(dst []byte, exact func(Unit) bool) []byte {
	for _, u := range Units {
		better, assume := "lower", ""
		if u == Throughput {
			better = "higher"
		}
		if exact(u) {
			assume = " assume=exact"
		}
		dst = fmt.Appendf(dst, "Unit %s better=%s%s\n", u, better, assume)
	}
	return dst
}

// AppendResult appends a line in Go's benchmark format, for an [Entry]'s name.
func (m Metrics) AppendResult(dst []byte, name string) []byte {
	dst = fmt.Appendf(dst, "Benchmark%s\t1", name)
	for _, u := range Units {
		if value, ok := m[u]; ok {
			dst = fmt.Appendf(dst, "\t%s %s", strconv.FormatFloat(value, 'f', -1, 64), u)
		}
	}
	return append(dst, '\n')
}
