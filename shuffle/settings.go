package shuffle

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"time"

	"github.com/shufflebench/shufflebench/shuffle/memory"
)

// Settings are the choices that a user makes for one job. This one value goes from the
// flags of `bench run` to every executor, and into result files under its JSON names.
// Each field is named for its flag, but for Codec, whose flag is --compress.
type Settings struct {
	// Maps is the number of map tasks. The engine sets it to the number of splits.
	Maps      int `json:"maps"`
	Reducers  int `json:"reducers"`
	Executors int `json:"executors"`
	// Cores is how many tasks run at once over all executors, each in a slot of its
	// own. If there are more executors than that, each has one slot and they take turns.
	Cores int `json:"cores"`
	// Memory is the whole budget. Executors get parts in proportion to their slots.
	Memory       int64         `json:"memory"`
	MemoryPolicy memory.Policy `json:"memory_policy"`
	// Combine lets map tasks fold records before they write them.
	Combine bool  `json:"combine"`
	Codec   Codec `json:"compress"`
	// BufferSize is the size of a per-reducer write buffer.
	BufferSize int `json:"buffer_size"`
	// Overlap publishes each map's status as it comes, so that executors can fetch
	// while maps still run. [Implementation.Overlaps] is the usual choice.
	Overlap bool `json:"overlap"`
	// RTT and Bandwidth, in bytes a second, slow the link between each pair of
	// executors. Zero sets no limit.
	RTT       time.Duration `json:"rtt_ns,omitempty"`
	Bandwidth int64         `json:"bandwidth,omitempty"`
}

// A Codec names the compression of blocks.
type Codec string

// The codecs. The zero Codec is also none.
const (
	NoCompression Codec = "none"
	LZ4           Codec = "lz4"
	Zstd          Codec = "zstd"
)

// The limits and defaults of [Settings].
const (
	MaxMaps     = 1 << 20
	MaxReducers = 1 << 20
	MaxCores    = 1 << 12
	// MinSlotMemory is the least budget for each slot, and DefaultSlotMemory a good one.
	MinSlotMemory     = 256 << 10
	DefaultSlotMemory = 128 << 20
	// DefaultBufferSize is the write buffer of early Spark.
	DefaultBufferSize = 100 << 10

	maxExecutors                 = 1 << 10
	maxMemory                    = 1 << 50
	minBufferSize, maxBufferSize = 64, 64 << 20
)

// DefaultCores is the number of CPUs that the process may use, up to 16.
func DefaultCores() int { return min(runtime.GOMAXPROCS(0), 16) }

// WithDefaults fills in the settings that may be left at zero. Reducers, Executors, Cores and Memory may not.
func (s Settings) WithDefaults() Settings {
	s.MemoryPolicy = cmp.Or(s.MemoryPolicy, memory.Pooled)
	s.Codec = cmp.Or(s.Codec, NoCompression)
	s.BufferSize = cmp.Or(s.BufferSize, DefaultBufferSize)
	return s
}

// Slots counts the task slots of all executors, of which each has at least one.
func (s Settings) Slots() int { return max(s.Cores, s.Executors) }

// Validate reports the first setting that must change.
func (s Settings) Validate() error {
	s = s.WithDefaults()
	if err := cmp.Or(
		within("maps", s.Maps, 0, MaxMaps),
		within("reducers", s.Reducers, 1, MaxReducers),
		within("executors", s.Executors, 1, maxExecutors),
		within("cores", s.Cores, 1, MaxCores),
		within("the buffer size in bytes", s.BufferSize, minBufferSize, maxBufferSize),
	); err != nil {
		return err
	}
	switch least := int64(s.Slots()) * MinSlotMemory; {
	case s.Memory < least:
		return fmt.Errorf("a memory budget of %d bytes is too small: give at least %d KiB, which is %d KiB for each task slot, or use fewer cores and executors",
			s.Memory, least>>10, MinSlotMemory>>10)
	case s.Memory > maxMemory:
		return fmt.Errorf("the memory budget may be at most %d TiB", int64(maxMemory)>>40)
	case s.MemoryPolicy != memory.Pooled && s.MemoryPolicy != memory.Static:
		return fmt.Errorf("unknown memory policy %q: use %s or %s", s.MemoryPolicy, memory.Pooled, memory.Static)
	case s.Codec != NoCompression && s.Codec != LZ4 && s.Codec != Zstd:
		return fmt.Errorf("unknown compression %q: use %s, %s or %s", s.Codec, NoCompression, LZ4, Zstd)
	case s.RTT < 0 || s.Bandwidth < 0:
		return errors.New("a link's delay and bandwidth cannot be negative")
	}
	return nil
}

func within(what string, value, least, most int) error {
	if value < least || value > most {
		return fmt.Errorf("%s must be from %d to %d, not %d", what, least, most, value)
	}
	return nil
}
