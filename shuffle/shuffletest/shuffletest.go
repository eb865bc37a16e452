// Package shuffletest is the conformance suite for shuffle implementations.
//
// Call [Run] from a test. It checks every property in a subtest: right answers for
// each operator, recovery from faults, the memory budget, and leaks.
//
//	func TestConformance(t *testing.T) { shuffletest.Run(t, mine.Implementation) }
//
// [Check] does the same outside a test. [Audit] checks only the rules that make
// timings comparable, as `bench run` does, and reports a [Violation].
//
// To test a job of your own, make its records with [NewInput], describe it in a
// [Case], and pass that to [CheckCase], which compares it with a plain Go map.
//
// Jobs run on the real engine, with scratch files in the system's temporary
// folder and TCP on loopback. Name spill files "spill" in [vfs.Scratch.Create]:
// every other file must be counted in [shuffle.Counters.Files].
package shuffletest

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"

	"github.com/shufflebench/shufflebench/shuffle"
)

// Run checks each property in a subtest of that name, and skips one that does not
// apply, such as a full disk to a design with no files. Two of them watch the process's
// memory and descriptors, which other tests that run in parallel can disturb.
func Run(t *testing.T, impl shuffle.Implementation) {
	t.Helper()
	for _, p := range properties {
		t.Run(p.name, func(t *testing.T) {
			if err := (suite{t.Context(), impl}).alone(p.check); errors.Is(err, errNothingToBreak) {
				t.Skip(err)
			} else if err != nil {
				t.Error(err)
			}
		})
	}
}

// Check returns an error that names each property that does not hold.
func Check(ctx context.Context, impl shuffle.Implementation) error {
	var errs []error
	for _, p := range properties {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if err := (suite{ctx, impl}).alone(p.check); err != nil && !errors.Is(err, errNothingToBreak) {
			errs = append(errs, fmt.Errorf("%s: %w", p.name, err))
		}
	}
	return errors.Join(errs...)
}

var errNothingToBreak = errors.New("nothing to break")

var oneAtATime sync.Mutex

// alone keeps suites that run in parallel out of each other's measurements.
func (s suite) alone(check func(suite) error) error {
	oneAtATime.Lock()
	defer oneAtATime.Unlock()
	return check(s)
}
