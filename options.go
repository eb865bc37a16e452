package shufflebench

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/shufflebench/shufflebench/impls/tuned"
	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/engine"
	"github.com/shufflebench/shufflebench/shuffle/memory"
)

// MinMemory is the least budget that a job accepts.
const MinMemory = 1 << 20

// An Option changes one setting of a job.
type Option func(*settings)

// WithMemory sets the budget in bytes. By default it is 128 MiB for each task
// that runs at once. Only what a job needs is ever touched.
func WithMemory(bytes int64) Option { return func(s *settings) { s.memory = &bytes } }

// WithParallelism sets how many tasks run at once. By default it is one for each
// CPU, up to 16. A small budget lowers it.
func WithParallelism(tasks int) Option { return func(s *settings) { s.slots = tasks } }

// WithDir sets the folder for scratch files, in place of the system's temporary one.
func WithDir(dir string) Option { return func(s *settings) { s.dir = dir } }

// WithCompression compresses the shuffled records, which by default are not.
func WithCompression(codec shuffle.Codec) Option { return func(s *settings) { s.compression = codec } }

// WithSizeHint says about how many records all inputs hold, so that the job can
// size its partitions. A wrong hint costs only time.
func WithSizeHint(records int64) Option { return func(s *settings) { s.records = records } }

// WithImplementation chooses the shuffle design, in place of [tuned.Implementation].
func WithImplementation(impl shuffle.Implementation) Option {
	return func(s *settings) { s.impl = impl }
}

// WithCodec encodes every key and value of type T with a codec.
func WithCodec[T any](codec Codec[T]) Option {
	return func(s *settings) { s.codecs = append(s.codecs, codec) }
}

type settings struct {
	impl        shuffle.Implementation
	memory      *int64
	slots       int
	dir         string
	compression shuffle.Codec
	records     int64
	codecs      []any
}

func newSettings(options []Option) (settings, error) {
	s := settings{impl: tuned.Implementation, slots: engine.DefaultSlots()}
	for _, apply := range options {
		apply(&s)
	}
	s.memory = cmp.Or(s.memory, new(int64(s.slots)*engine.DefaultSlotMemory))
	switch {
	case s.slots < 1 || s.slots > engine.MaxSlots:
		return s, fmt.Errorf("parallelism must be from 1 to %d, not %d", engine.MaxSlots, s.slots)
	case *s.memory < MinMemory:
		return s, fmt.Errorf("a memory budget of %d bytes is too small: give at least %d", *s.memory, MinMemory)
	case s.records < 0:
		return s, errors.New("a size hint cannot be negative")
	}
	s.slots = int(min(int64(s.slots), s.engineMemory()/engine.MinSlotMemory))
	return s, s.config(engine.Config{}, 0).Validate()
}

// bufferMemory is for records on their way in, and later on their way out. As
// much again is for the group that the caller is reading.
func (s settings) bufferMemory() int64 { return *s.memory / 16 }

func (s settings) engineMemory() int64 { return *s.memory - 2*s.bufferMemory() }

// batchSize is large enough to hide the cost of passing a batch between goroutines.
func (s settings) batchSize() int {
	return int(min(max(s.bufferMemory()/int64(8*s.slots), 2<<10), 128<<10))
}

// config completes an operator's, for so many bytes of input; 0 is unknown.
func (s settings) config(c engine.Config, bytes int64) engine.Config {
	const perReducer = 256 << 10
	c.Executors, c.Slots, c.Memory = 1, s.slots, s.engineMemory()
	c.Dir, c.Codec = s.dir, s.compression
	c.Attempts = 1 // an iterator is read once, and output goes straight to the caller
	// A task that waits for the caller must not hold memory that another waits for.
	c.Policy = memory.Static
	share := c.Memory / int64(c.Slots)
	reducers := int64(64)
	if bytes > 0 {
		reducers = min(bytes/perReducer+1, reducers)
	}
	c.Reducers = int(min(reducers, share/(64<<10)))
	c.BufferSize = int(min(share/4/int64(c.Reducers), engine.DefaultBufferSize))
	return c
}
