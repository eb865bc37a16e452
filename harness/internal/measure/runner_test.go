package measure

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/shufflebench/shufflebench/harness"
)

// A script is a Sampler that records its calls.
type script struct {
	prepared, sampled []string
	reply             func(name string, call int) (Sample, error)
}

func (s *script) Prepare(_ context.Context, e Entry, _ string) (Prepared, error) {
	s.prepared = append(s.prepared, e.Input)
	return Prepared{Digest: e.Input, Share: 1}, nil
}

func (s *script) Sample(_ context.Context, r SampleRequest) (Sample, error) {
	s.sampled = append(s.sampled, r.Entry.Name)
	if s.reply == nil {
		return Sample{Status: harness.OK, Metrics: harness.Metrics{harness.WallNs: 1}}, nil
	}
	return s.reply(r.Entry.Name, len(s.sampled))
}

func (*script) Step(string, int, int) {}
func (*script) Note(string)           {}

func (s *script) measure(t *testing.T, seed uint64) (*harness.Run, error) {
	plan, dir := &Plan{Count: 3, Seed: seed}, t.TempDir()
	for i, name := range strings.Split("abcdef", "") {
		plan.Cases = append(plan.Cases, Planned{Entry: Entry{Name: name, Input: fmt.Sprint(i % 2)}})
	}
	runner, err := NewRunner(plan, s, dir, s)
	if err != nil {
		t.Fatal(err)
	}
	defer func() {
		err := runner.Close()
		if left, _ := os.ReadDir(dir); err != nil || len(left) > 0 {
			t.Errorf("left %v: %v", left, err)
		}
	}()
	return runner.Measure(t.Context())
}

func TestCasesTakeTurnsInASeededOrder(t *testing.T) {
	var first, again, other script
	for s, seed := range map[*script]uint64{&first: 1, &again: 1, &other: 2} {
		if _, err := s.measure(t, seed); err != nil {
			t.Fatal(err)
		}
	}
	if !slices.Equal(first.sampled, again.sampled) || slices.Equal(first.sampled, other.sampled) || slices.Equal(first.sampled[:6], first.sampled[6:12]) {
		t.Errorf("orders: %v, %v, %v", first.sampled, again.sampled, other.sampled)
	}
	for round := range slices.Chunk(first.sampled, 6) {
		if slices.Sort(round); strings.Join(round, "") != "abcdef" {
			t.Errorf("a round is %v", round)
		}
	}
	if !slices.Equal(first.prepared, []string{"0", "1"}) {
		t.Errorf("prepared %v", first.prepared)
	}
}

func TestACaseThatEndsBadlyHasNoTimeAndNoMoreTurns(t *testing.T) {
	s := script{reply: func(name string, call int) (Sample, error) {
		switch {
		case name == "a":
			return Sample{Status: harness.OutOfMemory}, nil
		case name == "b" && call > 6:
			return Sample{Status: harness.WrongOutput}, nil
		case call == 6+5+4:
			return Sample{}, context.Canceled
		}
		return Sample{Status: harness.OK, Metrics: harness.Metrics{harness.WallNs: 1}}, nil
	}}
	run, err := s.measure(t, 1)
	var samples int
	for _, r := range run.Results {
		samples += len(r.Samples)
	}
	turns := strings.Join(s.sampled, "")
	if !errors.Is(err, context.Canceled) || !run.Interrupted || !run.Failed() || samples != 11 ||
		len(run.Results[1].Samples) > 0 || strings.Count(turns, "a") != 1 || strings.Count(turns, "b") != 2 {
		t.Errorf("%v after turns %s, with %d samples: %+v", err, turns, samples, run)
	}
}

func TestABinaryThatIsNoHarness(t *testing.T) {
	for _, binary := range []string{"true", "false", "echo"} {
		if _, err := (Worker{Binary: binary}).Cases(t.Context(), "ci"); !errors.Is(err, ErrProtocol) {
			t.Errorf("%s: %v", binary, err)
		}
	}
}
