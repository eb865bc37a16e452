// Package dataset turns a workload into input files and their right answer, and checks a
// job's output against that.
//
// [EstimateOf] checks a spec and says how much disk it needs. [Prepare] then makes the input,
// once and before any timing, and returns a [Dataset], which is plain JSON. On a cluster, each
// executor calls [PreparePart] instead.
//
// In the process that is timed, [Dataset.Open] gives the engine's inputs, and
// [Dataset.Checker] an output whose Verify says whether the job was right.
// [Dataset.Emitter] is an output that also prints the rows.
package dataset

import (
	"fmt"
	"math"
	"os"

	"github.com/shufflebench/shufflebench/internal/dataset/answer"
	"github.com/shufflebench/shufflebench/internal/dataset/batchfile"
	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/workloads/source"
)

// A Dataset is prepared input and its right answer. It survives a trip through
// JSON, and serves any number of maps and reducers.
type Dataset struct {
	Workload    string     `json:"workload"`
	Op          shuffle.Op `json:"op"`
	CountGroups bool       `json:"countGroups,omitempty"`
	Dir         string     `json:"dir"`
	Files       []File     `json:"files"`
	// Records and Bytes count all inputs, as they are encoded.
	Records int64 `json:"records"`
	Bytes   int64 `json:"bytes"`
	// Digest is equal for equal input bytes.
	Digest string `json:"digest"`
	// Share is the part of the data that a sample kept, by which to scale the
	// budget; 1 if there was no sample.
	Share  float64       `json:"share"`
	Answer answer.Answer `json:"answer"`
	// Notes tell the user what was guessed or skipped, a line each.
	Notes []string `json:"notes,omitempty"`
}

// A File is one input: its records end to end, in its layout's encoding.
type File struct {
	batchfile.Info
	Key   source.Field `json:"key"`
	Value source.Field `json:"value"`
}

// Open cuts the input into splits, one for each map; two inputs share the maps
// by their size, and get at least one each. Call done after the job.
func (d *Dataset) Open(maps int) (inputs []shuffle.Input, done func(), err error) {
	if maps < 1 {
		return nil, nil, fmt.Errorf("--maps must be at least 1, not %d", maps)
	}
	return d.open(d.mapsByInput(maps))
}

func (d *Dataset) mapsByInput(maps int) []int {
	counts := make([]int, len(d.Files))
	for i, file := range d.Files {
		n := maps
		if others := len(d.Files) - 1 - i; others > 0 {
			n = min(int(math.Round(float64(maps)*float64(file.Bytes)/float64(max(d.Bytes, 1)))), maps-others)
		}
		counts[i] = max(n, 1)
		maps -= counts[i]
	}
	return counts
}

func (d *Dataset) open(splits []int) (inputs []shuffle.Input, done func(), err error) {
	var files []*batchfile.File
	done = func() {
		for _, f := range files {
			f.Close()
		}
	}
	for i, file := range d.Files {
		var input shuffle.Input
		f, err := batchfile.Open(file.Info)
		if err == nil {
			files = append(files, f)
			input, err = f.Input(splits[i])
		}
		if err != nil {
			done()
			return nil, nil, err
		}
		inputs = append(inputs, input)
	}
	return inputs, done, nil
}

// Checker returns the engine's output for a job with this many reducers.
// Give its Verify the result's summaries, for the number of rows.
func (d *Dataset) Checker(reducers int) *answer.Checker {
	return answer.NewChecker(d.Answer, d.Op, reducers, d.Files[0].Key)
}

// Remove deletes the dataset's files.
func (d *Dataset) Remove() error { return os.RemoveAll(d.Dir) }
