package measure

import (
	"fmt"
	"time"

	"golang.org/x/sys/unix"

	"github.com/shufflebench/shufflebench/harness"
	"github.com/shufflebench/shufflebench/harness/internal/render"
	"github.com/shufflebench/shufflebench/shuffle/engine"
	"github.com/shufflebench/shufflebench/workloads"
)

// A Plan is what a run is to measure.
type Plan struct {
	Suite string
	Cases []Planned
	Count int
	// Seed decides the order of the cases in each round.
	Seed    uint64
	Timeout time.Duration
	// Notes are for the user, before the run starts.
	Notes []string
}

// Planned is a case, ready to be sent to a [Sampler].
type Planned struct {
	Case  harness.Case
	Entry Entry
	// InputBytes estimates the size of the prepared input.
	InputBytes int64
}

// Config is the engine's job for a case of this workload.
func Config(c harness.Case, w workloads.Workload) engine.Config {
	return engine.Config{Settings: c.Settings, Op: w.Op, Combiner: w.Combiner}
}

// inputBytes estimates the size of all inputs together, and of the largest.
func (p *Plan) inputBytes() (all, largest float64) {
	seen := map[string]bool{}
	for _, c := range p.Cases {
		if !seen[c.Entry.Input] {
			seen[c.Entry.Input] = true
			all, largest = all+float64(c.InputBytes), max(largest, float64(c.InputBytes))
		}
	}
	return all, largest
}

// checkDisk leaves a folder that cannot be used to the code that writes in it.
func (p *Plan) checkDisk(dir string) error {
	var stat unix.Statfs_t
	known := unix.Statfs(dir, &stat) == nil
	// Beside the inputs, a sample holds its map output and then its spills.
	all, largest := p.inputBytes()
	if need, free := all+2*largest, float64(stat.Bavail)*float64(stat.Bsize); known && need > free {
		return fmt.Errorf("the run needs about %s of disk and %s has %s free: use fewer --records, a --sample, or another --dir",
			render.Bytes(need), dir, render.Bytes(free))
	}
	return nil
}

// A run that is shorter than longRun gets no estimate.
const longRun = time.Minute

// guessTime is good to a factor of a few. The first round gives a better estimate.
func (p *Plan) guessTime() time.Duration {
	const prepareRate, sampleRate, secondsPerBlock = 100e6, 200e6, 10e-6
	all, _ := p.inputBytes()
	seconds := all / prepareRate
	for _, c := range p.Cases {
		blocks := min(float64(c.Case.Maps)*float64(c.Case.Reducers), float64(c.InputBytes)/16)
		seconds += float64(p.Count) * (float64(c.InputBytes)/sampleRate + blocks*secondsPerBlock)
	}
	return time.Duration(min(seconds, 1e9) * float64(time.Second))
}

func roughly(d time.Duration) time.Duration {
	if d > 10*time.Minute {
		return d.Round(time.Minute)
	}
	return d.Round(10 * time.Second)
}
