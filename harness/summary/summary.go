// Package summary says how much faster one result is than another.
//
// Load a run with [harness.Read], and call [Ratios]. It returns a [Comparison] for each
// peer, such as Spark or DuckDB, and each hardware floor in the run. A Comparison has
// a [Speedup] for each workload, and their geometric mean:
//
//	for _, c := range summary.Ratios(run) {
//		fmt.Printf("%s is %.2f times as fast as %s\n", c.Impl, c.Mean, c.Against)
//	}
//
// For two results of your own choice, call [Compare], and sum up several with [Mean].
package summary

import (
	"math"
	"slices"
	"strconv"

	"github.com/shufflebench/shufflebench/harness"
	"github.com/shufflebench/shufflebench/harness/internal/peer"
	"github.com/shufflebench/shufflebench/harness/internal/stats"
)

// A Comparison sets one implementation against a peer or a hardware floor, over one group of cases.
type Comparison struct {
	Impl     string    `json:"impl"`
	Against  string    `json:"against"`
	Group    string    `json:"group,omitempty"`
	Speedups []Speedup `json:"leads"`
	// Mean is what [Mean] gives for the speed-ups.
	Mean float64 `json:"mean"`
}

// A Speedup compares the times of two results on one job.
type Speedup struct {
	Workload string          `json:"workload"`
	Labels   []harness.Label `json:"labels,omitempty"`
	// Ours and Theirs are median times in seconds, or 0 for a side that did not finish.
	Ours   float64 `json:"ours"`
	Theirs float64 `json:"theirs"`
	// Ratio is Theirs over Ours, so above 1 ours is faster. It is 0 unless both finished.
	Ratio float64 `json:"ratio"`
	// Tie says that the difference is within the noise. TooFewSamples says that a side
	// has too few samples to tell. If neither is set, a Ratio is a real difference.
	Tie           bool `json:"tie"`
	TooFewSamples bool `json:"too_few_samples"`
	// Excluded keeps the workload "wide" out of means: no user of a peer would choose its shape.
	Excluded bool `json:"apart"`
	// Budget is our memory budget. TheirMemory is set if a peer refused that, and ran with more.
	Budget      int64 `json:"budget"`
	TheirMemory int64 `json:"their_memory,omitempty"`
}

// Ratios compares tuned, or else the run's first implementation, with each peer and
// hardware floor in the run.
func Ratios(run *harness.Run) []Comparison {
	var impl string
	byName := map[string]*harness.Result{}
	for _, r := range run.Results {
		byName[r.Case.Name()] = r
		if impl == "" && !peer.Is(r.Case.Impl) || r.Case.Impl == "tuned" {
			impl = r.Case.Impl
		}
	}
	var all []Comparison
	for _, p := range peer.All {
		for _, theirs := range run.Results {
			if theirs.Case.Impl != p.Name || theirs.Status == harness.Unsupported {
				continue
			}
			for _, ours := range counterparts(theirs.Case, impl, byName) {
				at := slices.IndexFunc(all, func(c Comparison) bool { return c.Against == p.Name && c.Group == ours.Case.Group })
				if at < 0 {
					at, all = len(all), append(all, Comparison{Impl: impl, Against: p.Name, Group: ours.Case.Group})
				}
				all[at].Speedups = append(all[at].Speedups, Compare(ours, theirs))
			}
		}
	}
	for i := range all {
		all[i].Mean = Mean(all[i].Speedups)
	}
	return all
}

// counterparts finds impl's results for a peer's case. There are several if the
// run swept a setting that the peer ignores.
func counterparts(c harness.Case, impl string, byName map[string]*harness.Result) (found []*harness.Result) {
	points := c.Points
	if len(points) == 0 {
		points = [][]harness.Label{c.Labels}
	}
	for _, labels := range points {
		c.Impl, c.Labels = impl, labels
		if r := byName[c.Name()]; r != nil {
			found = append(found, r)
		}
	}
	return found
}

// Compare compares the wall times of two results, and tests whether the difference is real.
func Compare(ours, theirs *harness.Result) Speedup {
	const wall = harness.WallNs
	c := ours.Case
	s := Speedup{
		Workload: c.Workload, Labels: c.Labels, Excluded: c.Workload == "wide", Budget: c.Memory,
		Ours: ours.Median(wall) / 1e9, Theirs: theirs.Median(wall) / 1e9,
	}
	if s.Ours > 0 && s.Theirs > 0 {
		difference := stats.Compare(ours.Values(wall), theirs.Values(wall))
		s.Ratio, s.Tie, s.TooFewSamples = s.Theirs/s.Ours, difference == stats.WithinNoise, difference == stats.TooFewSamples
	}
	if memory, err := strconv.ParseInt(theirs.Settings[peer.MemorySetting], 10, 64); err == nil && memory > c.Memory {
		s.TheirMemory = memory
	}
	return s
}

// Mean is the geometric mean of the ratios that are not Excluded. It is 0 if there
// are none, or if a side did not finish one of them.
func Mean(speedups []Speedup) float64 {
	var logs, n float64
	for _, s := range speedups {
		if !s.Excluded {
			logs, n = logs+math.Log(s.Ratio), n+1
		}
	}
	if n == 0 {
		return 0
	}
	return math.Exp(logs / n)
}
