package harness

// A Unit is a quantity that a sample reports, named as result files have it.
type Unit string

// Names for the units, which docs/running.md explains.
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

// Metrics are the values of one sample.
type Metrics map[Unit]float64
