// Package eventlog finds the shuffles in a Spark 3 or 4 event log, also one from
// Databricks, or from a plug-in that replaces Spark's operators.
//
// [Read] streams a file, a rolling folder or a history server's zip, and returns
// a [Log]. Each [Shuffle] counts one successful attempt for each partition, and
// carries a [Caveat] for everything that the log cannot tell about it.
//
// Memory grows with the number of tasks and stages, and not with the size of
// the log or the length of its lines.
package eventlog

import "slices"

// A Log is what one application's events say.
type Log struct {
	App     string `json:"app"`
	Version string `json:"spark_version"`
	// Notes are sentences about parts of the log that are missing.
	Notes []string `json:"notes"`
	// Shuffles are in the order of their stages.
	Shuffles []*Shuffle `json:"shuffles"`
}

// A Shuffle is one stage's map output, and how a later stage read it.
type Shuffle struct {
	// Stage is the first that wrote it, and Name the description of its job or query, or its call site.
	Stage int    `json:"stage"`
	Name  string `json:"name"`
	// SQL is false for a shuffle of the RDD API.
	SQL bool `json:"sql"`
	// Partitioning is a query plan's, such as "hashpartitioning(key#1L, 200)".
	Partitioning string `json:"partitioning,omitempty"`
	// Codec compressed the map output, or is "none".
	Codec string `json:"codec"`

	Maps int `json:"maps"`
	// Reducers is how many tasks read it, or 0 if the log does not say. Planned is
	// how many partitions the maps wrote, where that is known and differs.
	Reducers int `json:"reducers"`
	Planned  int `json:"planned_reducers,omitempty"`

	// Bytes were written. RawBytes is their size uncompressed, or 0 if unknown.
	Bytes    int64 `json:"bytes"`
	RawBytes int64 `json:"raw_bytes,omitempty"`
	Records  int64 `json:"records"`
	// RecordSize is a mean, before compression if RawBytes is known.
	RecordSize float64 `json:"record_size"`
	// Skew is the largest of ReducerSizes over their mean, or 0 if there are none.
	Skew float64 `json:"skew,omitempty"`
	// MaxSkew is the most that the skew of the Planned partitions can be, where adaptive
	// execution merged them. They reach it if the largest task read only one partition.
	MaxSkew float64 `json:"max_skew,omitempty"`

	Caveats []Caveat `json:"caveats"`

	// known has the reducers that finished, and sizedBy says which of their counts is their size.
	known   []read
	sizedBy measure
	// unknown is the size given to each reducer that did not finish.
	unknown int64
}

// ReducerSizes lists the records that each reducer read, or with the caveat
// [Batches] the bytes. It is nil if Skew is 0.
func (s *Shuffle) ReducerSizes() []int64 {
	if s.Skew == 0 {
		return nil
	}
	sizes := slices.Repeat([]int64{s.unknown}, s.Reducers)
	for _, r := range s.known {
		sizes[r.partition] = r.volume[s.sizedBy]
	}
	return sizes
}

// Has reports whether the caveat applies.
func (s *Shuffle) Has(c Caveat) bool { return slices.Contains(s.Caveats, c) }

// A Caveat is something that a log cannot tell about a shuffle.
type Caveat string

// The caveats, which [Caveat.Explain] puts in words.
const (
	Unfinished Caveat = "unfinished"
	Unread     Caveat = "unread"
	Partial    Caveat = "partial"
	Merged     Caveat = "merged"
	Split      Caveat = "split"
	Regrouped  Caveat = "regrouped"
	Shared     Caveat = "shared"
	Batches    Caveat = "batches"
	Inferred   Caveat = "inferred"
	Uncounted  Caveat = "uncounted"
	Compressed Caveat = "compressed"
)

var explanations = map[Caveat]string{
	Unfinished: "Some map tasks have no success in the log, so bytes and records are too low.",
	Unread:     "No task in the log read it, so its reducer sizes are unknown.",
	Partial: "Some reducers did not finish, or stopped early as under a limit. " +
		"Those with no success in the log are given equal parts of what was left unread, so the skew may be higher.",
	Merged: "Adaptive execution merged partitions, which hides their skew. The sizes are those of the tasks that ran, " +
		"and the skew in brackets is the partitions' if the largest task read only one. " +
		"To see the partitions' own, run the job with spark.sql.adaptive.enabled=false.",
	Split: "Adaptive execution split skewed partitions, or read the other side of a join once for each piece. " +
		"The sizes are those of the tasks that ran, so the keys may be more skewed than this.",
	Regrouped: "Its tasks did not read one partition each, as after a union, a coalesce or an adaptive local read. The sizes are the tasks'.",
	Shared:    "Its reducers read another shuffle too, as in a join. Only their sum is logged, so the skew is that of the sum.",
	Batches: "Its reducers counted batches, or few of the rows, so the skew is that of bytes. " +
		"Records are pickled batches in a PySpark RDD, and otherwise rows.",
	Inferred: "Its maps logged no records, or no bytes, so that figure is from its reducers. " +
		"If they read several such shuffles, it is divided by their sizes.",
	Uncounted:  "No task logged its number of rows, so its records are batches, or 0.",
	Compressed: "Only the compressed size is logged, so real records are larger than this.",
}

// Explain says what is missing, and what stands in for it.
func (c Caveat) Explain() string { return explanations[c] }
