package harness

import (
	"slices"
	"time"
)

// A Run is every sample that one command took, with what is needed to read them.
type Run struct {
	Suite   string   `json:"suite"`
	Machine Machine  `json:"machine"`
	Build   Build    `json:"build"`
	Cluster *Cluster `json:"cluster,omitempty"`
	// Count is how many samples each case was to get, and Seed decided their order.
	Count int    `json:"count"`
	Seed  uint64 `json:"seed"`
	// Interrupted says that the run ended before they were all taken.
	Interrupted bool      `json:"interrupted,omitempty"`
	Results     []*Result `json:"-"`
}

// Failed reports whether an implementation failed or gave a wrong output.
func (r *Run) Failed() bool { return r.has(Failed) || r.has(WrongOutput) }

// Incomplete reports whether some measurement could not be made.
func (r *Run) Incomplete() bool { return r.Interrupted || r.has(TimedOut) }

func (r *Run) has(status Status) bool {
	return slices.ContainsFunc(r.Results, func(r *Result) bool { return r.Status == status })
}

// A Machine is where a run was measured.
type Machine struct {
	OS    string `json:"os"`
	Arch  string `json:"arch"`
	CPU   string `json:"cpu"`
	Cores int    `json:"cores"`
	// FileSystem is the kind that held the scratch files, such as "ext4".
	FileSystem string    `json:"file_system"`
	Time       time.Time `json:"time"`
}

// A Build is the binary that was measured.
type Build struct {
	// Commit ends in "-dirty" if the tree had changes, and may be "unknown".
	Commit string `json:"commit"`
	Go     string `json:"go"`
}

// A Cluster is where a run's executors were, if Spark hosted them.
type Cluster struct {
	Master string `json:"master"`
	// PlainText says that blocks crossed the network unencrypted.
	PlainText bool `json:"plain_text"`
}
