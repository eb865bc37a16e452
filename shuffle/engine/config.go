package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"time"

	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/vfs"
)

const (
	// maxInputs bounds a Cogroup, whose values name their input in one byte.
	maxInputs = 256
	// defaultAttempts is how often Spark tries a task.
	defaultAttempts, maxAttempts = 4, 100
)

// A Config is one job: the user's settings, the operator, and the files and network
// that the engine is to use. The zero value of every field after Op is a default.
type Config struct {
	shuffle.Settings
	Op shuffle.Op
	// Combiner is the fold of a Combine.
	Combiner shuffle.Combiner

	// Ordered starts reduce tasks in the order of their Index, and sets the Static
	// memory policy. An Attempt may then block until those before it have ended. The
	// Output is assumed to pass records on as they come, so a reduce task that fails
	// is not tried again.
	Ordered bool

	// Attempts is how often a reduce task may fail, and how often a map may be run. Set
	// it to 1 if a split cannot be read twice, or if the Output passes records on
	// before they are committed.
	Attempts int
	// Patience is the peer timeout: how long to wait for a peer that sends nothing. By default each design has its own.
	Patience time.Duration

	// Timeline records the spans of tasks in [Metrics.Timelines].
	Timeline bool

	// Dir holds the scratch folders; [vfs.NewScratch] gives the default.
	Dir string
	FS  vfs.FS
	// Placement, if set, names for each map the only executor that can read its split.
	Placement []int
	// OwnProcess says that an executor shares its limit on open files with no other.
	OwnProcess bool
	// Security says when connections between executors are encrypted.
	Security shuffle.Security
	// Listen and Dial make those connections; by default over TCP on loopback.
	Listen func() (net.Listener, error)
	Dial   func(ctx context.Context, addr string) (net.Conn, error)
}

// Validate reports the first setting that must change.
func (c Config) Validate() error {
	switch fold := c.Combiner; {
	case c.Attempts < 0 || c.Attempts > maxAttempts:
		return fmt.Errorf("attempts must be from 1 to %d, not %d", maxAttempts, c.Attempts)
	case c.Patience < 0:
		return errors.New("the time to wait on a quiet peer cannot be negative")
	case c.Op > shuffle.Cogroup:
		return fmt.Errorf("there is no operator %d", c.Op)
	case c.Combine && fold.IsZero():
		return errors.New("map-side combine needs a combiner: turn it off, or use an operator that folds values")
	case c.Combine && c.Op != shuffle.Combine:
		return fmt.Errorf("%v keeps every record: turn map-side combine off", c.Op)
	case c.Op == shuffle.Combine && fold.IsZero():
		return errors.New("combine needs a combiner: set its Sum, Word or Bytes")
	case fold.Sum && fold.Word != nil, fold.Bytes != nil && (fold.Sum || fold.Word != nil):
		return errors.New("a combiner has one fold: set only one of Sum, Word and Bytes")
	}
	return c.Settings.Validate()
}

// validateInputs reports inputs that do not suit the operator.
func (c Config) validateInputs(inputs []shuffle.Input) error {
	switch n := len(inputs); {
	case c.Op == shuffle.Cogroup && (n < 1 || n > maxInputs):
		return fmt.Errorf("cogroup takes 1 to %d inputs, not %d", maxInputs, n)
	case c.Op == shuffle.Join && n != 2:
		return fmt.Errorf("join takes two inputs, not %d", n)
	case c.Op < shuffle.Join && n != 1:
		return fmt.Errorf("%v takes one input, not %d", c.Op, n)
	}
	for i, in := range inputs {
		if err := in.Layout.Validate(); err != nil {
			return fmt.Errorf("input %d: %w", i, err)
		}
	}
	if c.Op == shuffle.Combine && c.Combiner.Bytes == nil && inputs[0].Layout.Value != 8 {
		return errors.New("a Sum or Word combiner needs values of 8 bytes: change the layout, or use Bytes")
	}
	if c.Placement != nil && (len(c.Placement) != c.Maps || slices.ContainsFunc(c.Placement, func(e int) bool { return e < 0 || e >= c.Executors })) {
		return fmt.Errorf("a placement must name one of the %d executors for each of the %d maps", c.Executors, c.Maps)
	}
	return nil
}

func (c Config) attempts() int { return cmp.Or(c.Attempts, defaultAttempts) }

// executorFor is the executor that must read a map's split or, if any can, the preferred one.
func (c Config) executorFor(mapID, preferred int) int {
	if c.Placement == nil {
		return preferred
	}
	return c.Placement[mapID]
}

// slotsOf gives each executor an even part of the slots, and the first ones the remainder.
func (c Config) slotsOf(executor int) int {
	return (c.Slots() - executor + c.Executors - 1) / c.Executors
}

func (c Config) memoryOf(executor int) int64 {
	return c.Memory * int64(c.slotsOf(executor)) / int64(c.Slots())
}
