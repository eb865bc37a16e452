package source

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"strconv"
	"strings"
	"time"

	"github.com/shufflebench/shufflebench/harness/internal/gate"
	"github.com/shufflebench/shufflebench/harness/internal/gate/gobench"
	"github.com/shufflebench/shufflebench/harness/internal/gate/verdict"
)

// A runner runs one side's benchmarks of a package before any is sampled.
type runner struct {
	*gobench.Binary
	timeout time.Duration
	// allowsFailures makes a benchmark's failure part of the run's result. Otherwise it is an error.
	allowsFailures bool
	crashed        []*gobench.Outcome
	// tookAll is the wall time of the last run in order.
	tookAll time.Duration
}

func (r *runner) run(ctx context.Context, request gobench.Request, timeout time.Duration) (*gobench.Run, error) {
	limited, cancel := gate.WithTimeout(ctx, timeout)
	defer cancel()
	run, err := r.Run(limited, request)
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return run, err
}

// runSome has a short timeout, since a benchmark may wait for ever for one that was left out.
func (r *runner) runSome(ctx context.Context, request gobench.Request) (*gobench.Run, error) {
	return r.run(ctx, request, 3*r.tookAll+2*time.Second)
}

// runAll runs every selected benchmark in order, as go test does, within ten
// samples' timeouts. After a crash it starts again without the one that crashed.
func (r *runner) runAll(ctx context.Context, counts map[string]int, others int) (*gobench.Run, error) {
	for {
		request := gobench.Request{Counts: maps.Clone(counts), Others: others}
		for _, o := range r.crashed {
			request.Counts[o.Name] = 0
		}
		start := time.Now()
		run, err := r.run(ctx, request, 10*r.timeout)
		r.tookAll = time.Since(start)
		switch {
		case err != nil:
			return nil, err
		case !r.allowsFailures:
			if err := run.Failure(); err != nil {
				return nil, fmt.Errorf("%w; fix it, or leave it out with --skip", err)
			}
			return run, nil
		case run.Crashed == nil:
			for _, o := range r.crashed {
				run.Add(o)
			}
			return run, nil
		}
		r.crashed = append(r.crashed, run.Crashed)
	}
}

// A survey runs a package's benchmarks before any sampling, to learn their names, iteration counts and
// dependences.
type survey struct {
	runners [2]*runner // nil where there is no binary
	// counts are the iterations of the survey's own runs, and sampleCounts those
	// of a sample. Both sides use the same.
	counts, sampleCounts map[string]int
	first, runs          [2]*gobench.Run // the first and the last run in order of findCounts
	// inOrder are the runs in order with the final counts: that last one, and any repeats of it.
	inOrder [2][]*gobench.Run
	// unstable are the names that not every run of a side had.
	unstable map[string]bool
}

const (
	// mostGrowth is go test's own limit on how fast a count grows.
	mostGrowth     = 100
	mostIterations = 1e9
	mostPasses     = 8
	// The survey's runs are this many times shorter than samples.
	shortening = 5
	// probeCount iterations show whether a slow first one was a one-time cost. They are skipped if the
	// first took over goTestLength, as go test itself would stop there.
	probeCount   = 4
	goTestLength = time.Second
)

// A sampleLength is a value of --benchtime: a count, or else a duration.
type sampleLength struct {
	count    int
	duration time.Duration
}

func parseSampleLength(text string) (sampleLength, error) {
	if count, ok := strings.CutSuffix(text, "x"); ok {
		if n, err := strconv.Atoi(count); err == nil && n > 0 {
			return sampleLength{count: n}, nil
		}
	} else if d, err := time.ParseDuration(text); err == nil && d > 0 {
		return sampleLength{duration: d}, nil
	}
	return sampleLength{}, fmt.Errorf("--benchtime %q is neither a duration such as 50ms nor a count such as 100x", text)
}

// next is the count to try after a run, given the run of a single iteration.
func (l sampleLength) next(o, once *gobench.Outcome) int {
	if l.count > 0 {
		return l.count
	}
	least, length, timed := 1.0, l.duration, o.Timed
	// A costly first iteration, as with lazy set-up, must not be most of a sample.
	switch costlyFirst := o.Timed/time.Duration(o.N) < once.Timed/2; {
	case o == once && o.Timed < goTestLength:
		least = probeCount
	case costlyFirst && o.Warmed:
		least = 2
	case costlyFirst:
		least, length, timed = probeCount, max(length, min(goTestLength, 10*once.Timed)), max(0, timed-once.Timed)
	}
	byTimer := length.Seconds() / timed.Seconds()
	// Time with the timer stopped counts too, beyond the set-up.
	byWall := (length + once.Wall).Seconds() / max(0, o.Wall-once.Wall).Seconds()
	return int(max(least, min(mostIterations, float64(o.N)*min(mostGrowth, byTimer, byWall))))
}

// findCounts runs the benchmarks in order, with growing counts, until it knows
// the count at which the slower side of each takes a sample's length.
func (s *survey) findCounts(ctx context.Context, length sampleLength) (err error) {
	s.counts, s.unstable = map[string]int{}, map[string]bool{}
	short := sampleLength{length.count, length.duration / shortening}
	for pass := 1; ; pass++ {
		for _, side := range []verdict.Side{verdict.Head, verdict.Base} {
			if s.runners[side] == nil {
				continue
			}
			if s.runs[side], err = s.runners[side].runAll(ctx, s.counts, max(1, length.count)); err != nil {
				return err
			}
			s.first[side] = cmp.Or(s.first[side], s.runs[side])
		}
		next := s.countsFor(short)
		// If the sides have different names, make a second pass, which shows whether the names change
		// from run to run.
		converged := pass > 1 || len(next) == len(s.runs[verdict.Head].Results())
		for name, n := range next {
			now := max(1, length.count, s.counts[name])
			converged = converged && n <= 2*now && now <= 2*n
			s.counts[name] = now
		}
		if converged || pass == mostPasses || s.runners[verdict.Base] == nil {
			s.sampleCounts = s.countsFor(length)
			return nil
		}
		s.counts = next
	}
}

// countsFor gives each benchmark the count at which its slower side takes about length, going by the
// last runs. It also notes the names that are unstable.
func (s *survey) countsFor(length sampleLength) map[string]int {
	counts := map[string]int{}
	for side, run := range s.runs {
		for _, o := range run.Results() {
			if once := s.first[side].Measured(o.Name); once == nil {
				s.unstable[o.Name] = true
			} else if n := length.next(o, once); counts[o.Name] == 0 || n < counts[o.Name] {
				counts[o.Name] = n
			}
		}
	}
	return counts
}
