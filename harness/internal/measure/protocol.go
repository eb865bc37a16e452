package measure

import (
	"encoding/json"
	"errors"
	"time"

	"github.com/shufflebench/shufflebench/harness"
	"github.com/shufflebench/shufflebench/internal/dataset"
)

// A parent runs `bench _worker-v1 VERB` and writes one JSON request to its
// standard input, which it then holds open. The last line of the child's
// standard output is a [Reply]. If its input closes first, the child removes
// what it made and exits.
//
// Binaries of different commits talk to each other, so a field may be added to
// these messages, but any other change needs a new WorkerCommand.
const (
	WorkerCommand = "_worker-v1"

	VerbCases   = "cases"   // CasesRequest → []Entry
	VerbPrepare = "prepare" // PrepareRequest → Prepared
	VerbSample  = "sample"  // SampleRequest → Sample
	VerbAudit   = "audit"   // AuditRequest → Audit
)

var (
	// ErrProtocol says that a binary does not serve [WorkerCommand].
	ErrProtocol = errors.New("it does not serve " + WorkerCommand + ", so it is no shufflebench harness of this version")
	// ErrNoSuite says that there is no suite of the given name.
	ErrNoSuite = errors.New("no such suite")
)

// A Reply holds a result or an error.
type Reply[T any] struct {
	Result T      `json:"result"`
	Error  string `json:"error,omitempty"`
	// NoSuite says that Error is an [ErrNoSuite].
	NoSuite bool `json:"no_suite,omitempty"`
}

// A CasesRequest names a built-in suite or a suite file.
type CasesRequest struct {
	Suite string `json:"suite"`
}

// An Entry is a case in the form that passes between versions.
type Entry struct {
	// Name is the result's, without "Benchmark": Shuffle/workload=sum-zipf/impl=hash-2.
	Name string `json:"name"`
	// Input is the same for entries that can share one [Prepared].
	Input string `json:"input"`
	// Flags make `bench run` measure this case alone. They give its whole shape.
	Flags []string `json:"flags"`
	// Case is opaque to every binary but the one that listed the entry.
	Case json.RawMessage `json:"case"`
}

// Decode returns the case of an entry that this binary listed.
func (e Entry) Decode() (c harness.Case, err error) {
	err = json.Unmarshal(e.Case, &c)
	return c, err
}

// A PrepareRequest asks for an entry's input, in an empty folder that the parent owns.
type PrepareRequest struct {
	Entry Entry  `json:"entry"`
	Dir   string `json:"dir"`
}

// Prepared is an input on disk, with its right answer.
type Prepared struct {
	// Digest changes whenever the input's records do.
	Digest  string `json:"digest"`
	Records int64  `json:"records"`
	Bytes   int64  `json:"bytes"`
	// Share is how much of the input a sample kept, or 1.
	Share float64 `json:"share"`
	// Notes say how files were read, where the user may not expect it.
	Notes []string `json:"notes,omitempty"`
	// Dataset is opaque to every binary but the one that prepared it.
	Dataset json.RawMessage `json:"dataset"`
}

// PreparedOf describes a dataset.
func PreparedOf(d *dataset.Dataset) (Prepared, error) {
	text, err := json.Marshal(d)
	return Prepared{Digest: d.Digest, Records: d.Records, Bytes: d.Bytes, Share: d.Share, Notes: d.Notes, Dataset: text}, err
}

// A SampleRequest asks for one measurement.
type SampleRequest struct {
	Entry Entry    `json:"entry"`
	Input Prepared `json:"input"`
	// Dir is where scratch files go. [Worker.Sample] makes a folder in it for
	// the child, and removes that however the child ends.
	Dir string `json:"dir"`
	// Timeout bounds the whole process; 0 is no bound.
	Timeout time.Duration `json:"-"`

	// Each of these names a file to write, and slows the sample if it is set.
	CPUProfile  string `json:"cpu_profile,omitempty"`
	HeapProfile string `json:"heap_profile,omitempty"`
	Trace       string `json:"trace,omitempty"`
	Timeline    string `json:"timeline,omitempty"`
	Emit        string `json:"emit,omitempty"`
}

// An AuditRequest asks for the audit of an implementation, in an empty folder
// that the parent owns.
type AuditRequest struct {
	Impl string `json:"impl"`
	Dir  string `json:"dir"`
}

// An Audit is the outcome of some untimed jobs that test whether an implementation
// keeps to its budget, uses the network and reports errors.
type Audit struct {
	// Violation is the evidence that it broke one of those rules, or empty.
	Violation string `json:"violation,omitempty"`
	// Incomplete says why some of those jobs showed nothing, or is empty.
	Incomplete string `json:"incomplete,omitempty"`
}

// A Sample is one measurement. Unless its status is OK, it has a Detail and no Metrics.
type Sample struct {
	Status  harness.Status  `json:"status"`
	Detail  string          `json:"detail,omitempty"`
	Metrics harness.Metrics `json:"metrics,omitempty"`
	// InputDigest is that of the input that was measured.
	InputDigest string `json:"input_digest,omitempty"`
	// Largest counts the records that reached each of the fullest reducers, most first.
	Largest []int64 `json:"largest_reducers,omitempty"`
	// Settings are those that a peer ran with.
	Settings map[string]string `json:"settings,omitempty"`
	// On a cluster, Shares has each executor's part of the work, and Restarts counts the attempts that were lost.
	Shares   []harness.Share `json:"shares,omitempty"`
	Restarts int             `json:"restarts,omitempty"`
}
