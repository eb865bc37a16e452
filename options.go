package shufflebench

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/shufflebench/shufflebench/impls/tuned"
	"github.com/shufflebench/shufflebench/internal/scratchdir"
	"github.com/shufflebench/shufflebench/internal/sysmem"
	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/engine"
	"github.com/shufflebench/shufflebench/shuffle/memory"
)

// MinMemory is the least budget that a job accepts.
const MinMemory = 1 << 20

// An Option changes one setting of a job.
type Option func(*settings)

// WithMemory sets the budget in bytes. By default it is 128 MiB for each task
// that runs at once, and at most a quarter of the memory of the machine or the
// container. Only what a job needs is ever touched.
func WithMemory(bytes int64) Option { return func(s *settings) { s.memory = &bytes } }

// WithParallelism sets how many tasks run at once. By default it is one for each
// CPU, up to 16. A small budget lowers it, and so do large records.
func WithParallelism(tasks int) Option { return func(s *settings) { s.slots = tasks } }

// WithDir sets the folder for scratch files, which must exist. The default is
// $TMPDIR if that is set, and otherwise /tmp or, if /tmp is in memory, /var/tmp.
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

// WithCodec encodes every key and value of type T with a codec. A job
// that has none of that type fails.
func WithCodec[T any](codec Codec[T]) Option {
	return func(s *settings) { s.codecs[reflect.TypeFor[T]()] = codec }
}

type settings struct {
	impl        shuffle.Implementation
	memory      *int64
	slots       int
	dir         string
	compression shuffle.Codec
	records     int64
	codecs      map[reflect.Type]any // each is a Codec of that type
}

func newSettings(options []Option) (settings, error) {
	s := settings{impl: tuned.Implementation, slots: shuffle.DefaultCores(), codecs: map[reflect.Type]any{}}
	for _, apply := range options {
		apply(&s)
	}
	if s.memory == nil {
		s.memory = new(defaultMemory(s.slots, sysmem.Limit()))
	}
	switch {
	case s.slots < 1 || s.slots > shuffle.MaxCores:
		return s, fmt.Errorf("parallelism must be from 1 to %d, not %d", shuffle.MaxCores, s.slots)
	case *s.memory < MinMemory:
		return s, fmt.Errorf("a memory budget of %d bytes is too small: give at least %d", *s.memory, MinMemory)
	case s.records < 0:
		return s, errors.New("a size hint cannot be negative")
	}
	s.slots = int(min(int64(s.slots), s.engineMemory()/shuffle.MinSlotMemory))
	if s.dir != "" {
		if err := scratchdir.Check(s.dir); err != nil {
			return s, fmt.Errorf("WithDir: %w", err)
		}
	}
	return s, s.config(0).Validate()
}

// defaultMemory leaves most of what the process may use to the rest of the program.
func defaultMemory(slots int, limit int64) int64 {
	return max(min(int64(slots)*shuffle.DefaultSlotMemory, limit/4), MinMemory)
}

// checkCodecs reports a codec that is for none of a job's types.
func (s settings) checkCodecs(types []reflect.Type) error {
	for t := range s.codecs {
		if !slices.Contains(types, t) {
			return fmt.Errorf("WithCodec has a codec for %v, but the job's keys and values are %v", t, types)
		}
	}
	return nil
}

// bufferMemory is the budget of the input queue, and later of the output queue. The
// same amount again is set aside for the group that the caller is reading.
func (s settings) bufferMemory() int64 { return *s.memory / 16 }

func (s settings) engineMemory() int64 { return *s.memory - 2*s.bufferMemory() }

// batchSize is large enough to hide the cost of passing a batch between goroutines.
func (s settings) batchSize() int {
	return int(min(max(s.bufferMemory()/int64(8*s.slots), 2<<10), 128<<10))
}

// config sizes a job for so many bytes of input; 0 is unknown.
func (s settings) config(bytes int64) (c engine.Config) {
	const perReducer = 256 << 10
	c.Executors, c.Cores, c.Memory = 1, s.slots, s.engineMemory()
	c.Dir, c.Codec = s.dir, s.compression
	c.Attempts = 1 // an iterator is read once, and output goes straight to the caller
	// A task that waits for the caller must not hold memory that another waits for.
	c.MemoryPolicy = memory.Static
	share := c.Memory / int64(c.Cores)
	reducers := int64(64)
	if bytes > 0 {
		reducers = min(bytes/perReducer+1, reducers)
	}
	c.Reducers = int(min(reducers, share/(64<<10)))
	c.BufferSize = int(min(share/4/int64(c.Reducers), shuffle.DefaultBufferSize))
	return c
}
