package harness

import (
	"slices"

	"github.com/shufflebench/shufflebench/harness/internal/stats"
)

// A Status is how a case ended.
type Status string

// The statuses.
const (
	OK Status = "ok"
	// OutOfMemory says that the design cannot fit its budget, which is no failure.
	// A design that promises to spill gets Failed instead.
	OutOfMemory Status = "out of memory"
	WrongOutput Status = "wrong output"
	Failed      Status = "failed"
	TimedOut    Status = "timed out"
	// Unsupported is for a workload that a peer has no query for. It is no failure.
	Unsupported Status = "unsupported"
	// NotRun is for a case that an interrupted run never reached.
	NotRun Status = "not run"
)

// A Result is what a run found of one case. It has samples only if its status
// is OK: a case that fails even once has no time.
type Result struct {
	Case   Case   `json:"case"`
	Status Status `json:"status"`
	// Detail says why the status is not OK.
	Detail string `json:"detail,omitempty"`

	InputDigest  string `json:"input_digest,omitempty"`
	InputRecords int64  `json:"input_records"`
	InputBytes   int64  `json:"input_bytes"`

	// Largest has the record counts of the fullest reducers in the last sample, in descending order.
	Largest []int64 `json:"largest_reducers,omitempty"`
	// Settings is the configuration that a peer had in its last sample.
	Settings map[string]string `json:"settings,omitempty"`
	// On a cluster, Shares has what each executor did in the last sample, and Restarts
	// counts how often Spark restarted the job in all samples.
	Shares   []Share `json:"shares,omitempty"`
	Restarts int     `json:"restarts,omitempty"`

	Samples []Metrics `json:"-"`
}

// A Share is what one executor of a cluster did in a sample.
type Share struct {
	Host string `json:"host"`
	// InputBytes is the size of the splits that it held.
	InputBytes int64   `json:"input_bytes"`
	Metrics    Metrics `json:"metrics"`
}

// Values lists a unit's values in ascending order.
func (r *Result) Values(u Unit) []float64 {
	values := make([]float64, 0, len(r.Samples))
	for _, m := range r.Samples {
		if value, ok := m[u]; ok {
			values = append(values, value)
		}
	}
	slices.Sort(values)
	return values
}

// Median is the median of a unit's values, or 0 if there are none.
func (r *Result) Median(u Unit) float64 { return stats.Median(r.Values(u)) }
