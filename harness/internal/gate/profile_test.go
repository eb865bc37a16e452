package gate

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/google/pprof/profile"

	"github.com/shufflebench/shufflebench/harness/internal/gate/verdict"
)

// profileOf takes stacks, innermost function first, with their ticks.
func profileOf(t *testing.T, stacks map[string]int64) []byte {
	p := &profile.Profile{SampleType: []*profile.ValueType{{Type: "samples", Unit: "count"}}}
	for stack, ticks := range stacks {
		sample := &profile.Sample{Value: []int64{ticks}}
		for name := range strings.FieldsSeq(stack) {
			id := uint64(len(p.Function) + 1)
			function := &profile.Function{ID: id, Name: name, Filename: "/project/file.go"}
			if strings.HasPrefix(name, "runtime.") {
				function.Filename = "/go/src/runtime/file.go"
			}
			location := &profile.Location{ID: id, Line: []profile.Line{{Function: function}}}
			p.Function, p.Location, sample.Location = append(p.Function, function), append(p.Location, location), append(sample.Location, location)
		}
		p.Sample = append(p.Sample, sample)
	}
	var data bytes.Buffer
	if err := p.Write(&data); err != nil {
		t.Fatal(err)
	}
	return data.Bytes()
}

func TestProfileDifference(t *testing.T) {
	sums := [2]ticks{{}, {}}
	for side, stacks := range []map[string]int64{
		{"busy main": 390, "write main": 10, "runtime.scan runtime.gcWorker": 100},
		{"busy main": 430, "write main": 10, "runtime.memmove write main": 30, "runtime.scan runtime.gcWorker": 200},
	} {
		if err := sums[side].add(profileOf(t, stacks), "/go/src/"); err != nil {
			t.Fatal(err)
		}
	}
	// busy gained more than write, but no more than chance explains.
	if got, want := largestGains(sums[verdict.Base], sums[verdict.Head]), []Gain{{"runtime.gcWorker", 0.2, 0.4}, {"write", 0.02, 0.08}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
