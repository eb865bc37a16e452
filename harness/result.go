package harness

import (
	"fmt"
	"slices"
	"strings"

	"golang.org/x/perf/benchmath"
)

// A Status is how a case ended.
type Status string

// The statuses.
const (
	OK Status = "ok"
	// OutOfMemory is a finding. A design that promises to spill gets Failed instead.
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
	Detail string `json:"detail,omitempty"`

	InputDigest  string `json:"input_digest,omitempty"`
	InputRecords int64  `json:"input_records"`
	InputBytes   int64  `json:"input_bytes"`

	// Largest is that of the last sample.
	Largest []int64 `json:"largest_reducers,omitempty"`
	// Settings are those of a peer's last sample.
	Settings map[string]string `json:"settings,omitempty"`
	// On a cluster, Shares are those of the last sample, and Restarts is the sum over all.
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

// Problem says on one line why a result has no time.
func (r *Result) Problem() string {
	if strings.Contains(r.Detail, string(r.Status)) {
		return fmt.Sprintf("%v: %s", r.Case, r.Detail)
	}
	return fmt.Sprintf("%v: %s: %s", r.Case, r.Status, r.Detail)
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

// Median is 0 if there are no values.
func (r *Result) Median(u Unit) float64 {
	values := r.Values(u)
	if len(values) == 0 {
		return 0
	}
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}

// Spread is half the distance between the quartiles, over the median.
func (r *Result) Spread(u Unit) float64 {
	median := r.Median(u)
	if median == 0 {
		return 0
	}
	low, high := quartiles(r.Values(u))
	return (high - low) / 2 / median
}

// quartiles rounds outwards, so that up to four values give their whole range.
func quartiles(sorted []float64) (low, high float64) {
	at := (len(sorted) - 1) / 4
	return sorted[at], sorted[len(sorted)-1-at]
}

// Below reports whether r's values are lower than other's by more than the noise.
//
// The U test decides, at benchstat's level. It can never tell three samples a
// side apart, nor five with one outlier, so medians that are far apart count
// too: if the quartiles do not overlap, or in any case at a factor of two.
func (r *Result) Below(other *Result, u Unit) bool {
	// Two runs of one program on a shared machine seldom differ by this much.
	const farApart = 1.3
	ours, theirs := r.Values(u), other.Values(u)
	if len(ours) == 0 || len(theirs) == 0 || r.Median(u) >= other.Median(u) {
		return false
	}
	_, ourHigh := quartiles(ours)
	theirLow, _ := quartiles(theirs)
	if ratio := other.Median(u) / r.Median(u); ratio > 2 || ratio > farApart && theirLow > ourHigh {
		return true
	}
	test := benchmath.AssumeNothing.Compare(
		benchmath.NewSample(ours, &benchmath.DefaultThresholds), benchmath.NewSample(theirs, &benchmath.DefaultThresholds))
	return test.P < test.Alpha
}
