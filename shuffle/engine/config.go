package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"runtime"
	"time"

	"github.com/shufflebench/shufflebench/internal/transport"
	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/memory"
	"github.com/shufflebench/shufflebench/shuffle/vfs"
)

// The limits of a job.
const (
	MaxMaps      = 1 << 20
	MaxReducers  = 1 << 20
	MaxExecutors = 1 << 10
	MaxSlots     = 1 << 12
	// MaxInputs bounds a Cogroup, whose values name their input in one byte.
	MaxInputs = 256
	// MinSlotMemory is the least budget for each slot. Every executor has a slot.
	MinSlotMemory = 256 << 10
	MaxMemory     = 1 << 50
	MinBufferSize = 64
	MaxBufferSize = 64 << 20
	MaxAttempts   = 100
)

const (
	// DefaultBufferSize is the write buffer of early Spark.
	DefaultBufferSize = 100 << 10
	// DefaultSlotMemory is a good budget for each slot.
	DefaultSlotMemory = 128 << 20
	// DefaultAttempts is how often Spark tries a task.
	DefaultAttempts = 4
)

// DefaultSlots is a slot for each CPU that the process may use, up to 16.
func DefaultSlots() int { return min(runtime.GOMAXPROCS(0), 16) }

// A Config is the settings of one job. Reducers, Executors, Slots and Memory
// must be set; the zero value of every other field is a default.
type Config struct {
	Op shuffle.Op
	// Combiner is the fold of a Combine.
	Combiner       shuffle.Combiner
	MapSideCombine bool

	Reducers, Executors int
	// Slots is how many tasks run at once, over all executors. If there are more
	// executors than that, each has one slot and they take turns.
	Slots int
	// Memory is the whole budget. Executors get parts in proportion to their slots.
	Memory int64
	Policy memory.Policy
	Codec  shuffle.Codec
	// BufferSize is the size of a per-reducer write buffer.
	BufferSize int

	// Overlap publishes each map's status as it comes, so that executors can
	// fetch while maps run. [shuffle.Implementation.Overlaps] is the usual choice.
	Overlap bool
	// Ordered starts reduce tasks in the order of their Index, and sets the Static
	// policy. An Attempt may then block until those before it have ended. Such
	// output is taken as it comes, so a reduce task that fails is not tried again.
	Ordered bool

	// Attempts is how often a task may fail, and how often a map may be made. Set
	// it to 1 if a split cannot be read twice, or if the Output passes records on
	// before they are committed.
	Attempts int
	// Patience is how long to wait on a quiet peer; by default each design has its own.
	Patience time.Duration

	// Timeline records the spans of tasks in [Metrics.Timelines].
	Timeline bool

	// Dir holds the scratch folders; by default it is [vfs.DefaultDir].
	Dir string
	FS  vfs.FS
	// Placement, if set, names for each map the only executor that can read its split.
	Placement []int
	// OwnProcess says that an executor shares its limit on open files with no other.
	OwnProcess bool
	// Security says when connections between executors are encrypted.
	Security transport.Security
	// Link slows the connections between executors.
	Link transport.Link
	// Listen and Dial make those connections; by default over TCP on loopback.
	Listen func() (net.Listener, error)
	Dial   func(ctx context.Context, addr string) (net.Conn, error)
}

// Validate reports the first setting that must change.
func (c Config) Validate() error {
	return cmp.Or(
		c.validateOp(),
		within("reducers", c.Reducers, 1, MaxReducers),
		within("executors", c.Executors, 1, MaxExecutors),
		within("task slots", c.Slots, 1, MaxSlots),
		within("the buffer size in bytes", cmp.Or(c.BufferSize, DefaultBufferSize), MinBufferSize, MaxBufferSize),
		within("attempts", c.attempts(), 1, MaxAttempts),
		c.validateMemory(),
		c.validateTransfer(),
	)
}

func within(what string, value, least, most int) error {
	if value < least || value > most {
		return fmt.Errorf("%s must be from %d to %d, not %d", what, least, most, value)
	}
	return nil
}

func (c Config) validateOp() error {
	fold := c.Combiner
	switch {
	case c.Op > shuffle.Cogroup:
		return fmt.Errorf("there is no operator %d", c.Op)
	case c.MapSideCombine && fold.IsZero():
		return errors.New("map-side combine needs a combiner: turn it off, or use an operator that folds values")
	case c.MapSideCombine && c.Op != shuffle.Combine:
		return fmt.Errorf("%v keeps every record: turn map-side combine off", c.Op)
	case c.Op == shuffle.Combine && fold.IsZero():
		return errors.New("combine needs a combiner: set its Sum, Word or Bytes")
	case fold.Sum && fold.Word != nil, fold.Bytes != nil && (fold.Sum || fold.Word != nil):
		return errors.New("a combiner has one fold: set only one of Sum, Word and Bytes")
	}
	return nil
}

func (c Config) validateMemory() error {
	least := int64(c.allSlots()) * MinSlotMemory
	switch {
	case c.Memory < least:
		return fmt.Errorf("a memory budget of %d bytes is too small: give at least %d KiB, which is %d KiB for each task slot, or use fewer slots and executors",
			c.Memory, least>>10, MinSlotMemory>>10)
	case c.Memory > MaxMemory:
		return fmt.Errorf("the memory budget may be at most %d TiB", int64(MaxMemory)>>40)
	case c.Policy != "" && c.Policy != memory.Pooled && c.Policy != memory.Static:
		return fmt.Errorf("unknown memory policy %q: use %s or %s", c.Policy, memory.Pooled, memory.Static)
	}
	return nil
}

func (c Config) validateTransfer() error {
	if c.Link.RTT < 0 || c.Link.BytesPerSecond < 0 {
		return errors.New("a link's delay and bandwidth cannot be negative")
	}
	if c.Patience < 0 {
		return errors.New("the time to wait on a quiet peer cannot be negative")
	}
	switch c.Codec {
	case "", shuffle.NoCompression, shuffle.LZ4, shuffle.Zstd:
		return nil
	default:
		return fmt.Errorf("unknown compression %q: use %s, %s or %s", c.Codec, shuffle.NoCompression, shuffle.LZ4, shuffle.Zstd)
	}
}

// validateInputs reports inputs that do not suit the operator.
func (c Config) validateInputs(inputs []shuffle.Input) error {
	switch n := len(inputs); {
	case c.Op == shuffle.Cogroup && (n < 1 || n > MaxInputs):
		return fmt.Errorf("cogroup takes 1 to %d inputs, not %d", MaxInputs, n)
	case c.Op == shuffle.Join && n != 2:
		return fmt.Errorf("join takes two inputs, not %d", n)
	case c.Op < shuffle.Join && n != 1:
		return fmt.Errorf("%v takes one input, not %d", c.Op, n)
	}
	maps := 0
	for i, in := range inputs {
		if err := in.Layout.Validate(); err != nil {
			return fmt.Errorf("input %d: %w", i, err)
		}
		maps += len(in.Splits)
	}
	if c.Op == shuffle.Combine && c.Combiner.Bytes == nil && inputs[0].Layout.Value != 8 {
		return errors.New("a Sum or Word combiner needs values of 8 bytes: change the layout, or use Bytes")
	}
	return cmp.Or(within("maps", maps, 0, MaxMaps), c.validatePlacement(maps))
}

func (c Config) attempts() int { return cmp.Or(c.Attempts, DefaultAttempts) }

// allSlots counts the slots of all executors. They are dealt out in turn.
func (c Config) allSlots() int { return max(c.Slots, c.Executors) }

func (c Config) slotsOf(executor int) int {
	return (c.allSlots() - executor + c.Executors - 1) / c.Executors
}

func (c Config) memoryOf(executor int) int64 {
	return c.Memory * int64(c.slotsOf(executor)) / int64(c.allSlots())
}
