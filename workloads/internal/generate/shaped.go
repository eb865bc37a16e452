package generate

import (
	"errors"
	"fmt"
	"math/bits"
	"slices"
	"sync"

	"github.com/shufflebench/shufflebench/internal/shaped"
	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/workloads/internal/splitmix"
	"github.com/shufflebench/shufflebench/workloads/source"
)

// The limits of [Shaped] keys, which are looked up in a table.
const (
	maxShapedKeys   = 1 << 24
	maxReducerSizes = 1 << 20
)

func checkShaped(spec source.Spec) error {
	var total int64
	for _, size := range spec.ReducerSizes {
		if total += size; size < 0 || total < 0 {
			return errors.New("--reducer-sizes cannot be negative, and must sum to under 2^63")
		}
	}
	switch {
	case total == 0:
		return errors.New("--reducer-sizes needs a size above 0, as in 8:1:1:1")
	case len(spec.ReducerSizes) > maxReducerSizes:
		return fmt.Errorf("--reducer-sizes may list at most %d", maxReducerSizes)
	case spec.KeySize-spec.KeyPrefix < shaped.MinKeySize:
		return fmt.Errorf("shaped keys need %d bytes beyond --key-prefix: raise --key-size", shaped.MinKeySize)
	case spec.Distinct > maxShapedKeys:
		return fmt.Errorf("shaped keys number at most %d: lower --distinct", maxShapedKeys)
	}
	return nil
}

// shapedKeys gives each of n reducers its exact share of the records under the
// hash partitioner, where n is the number of sizes.
//
// Hashing spreads light keys evenly, so a reducer well above the others must have a
// heavy key. Each reducer therefore gets up to the median size from many light keys, and
// the rest from one heavy key. More reducers spread the light keys but not the heavy one.
type shapedKeys struct {
	records uint64
	starts  []uint64 // of each reducer's records, were they in reducer order
	median  uint64
	// keys holds perReducer key numbers for each reducer. The first is its heavy key.
	keys       []uint32
	perReducer uint64
	order      splitmix.Stream
}

// shapedPicker builds its table on first use, since Sources must be quick.
func shapedPicker(spec source.Spec, keys *keyEncoder) picker {
	built := sync.OnceValue(func() *shapedKeys { return newShapedKeys(spec, keys) })
	return func(i uint64, r *splitmix.Stream) uint64 { return built().pick(i, r) }
}

func newShapedKeys(spec source.Spec, keys *keyEncoder) *shapedKeys {
	parts := shaped.Apportion(spec.ReducerSizes, spec.Records)
	n := uint64(len(parts))
	s := &shapedKeys{
		records: uint64(spec.Records), starts: make([]uint64, n+1),
		perReducer: max(min(uint64(spec.Distinct), maxShapedKeys)/n, 1), order: splitmix.Stream(spec.Seed).At(orderStream),
	}
	for i, part := range parts {
		s.starts[i+1] = s.starts[i] + uint64(part)
	}
	slices.Sort(parts)
	s.median = uint64(parts[(n-1)/2])

	s.keys = make([]uint32, n*s.perReducer)
	partitioner := shuffle.Partitioning{Reducers: len(parts)}.Partitioner()
	key, found := make([]byte, spec.KeySize), make([]uint64, n)
	for id, wanted := uint32(0), len(s.keys); wanted > 0; id++ {
		keys.encode(key, uint64(id))
		if reducer := uint64(partitioner.Of(key)); found[reducer] < s.perReducer {
			s.keys[reducer*s.perReducer+found[reducer]] = id
			found[reducer]++
			wanted--
		}
	}
	return s
}

func (s *shapedKeys) pick(i uint64, r *splitmix.Stream) uint64 {
	place := s.permute(i)
	next, _ := slices.BinarySearch(s.starts, place+1)
	reducer := uint64(next - 1)
	at := reducer * s.perReducer
	if place-s.starts[reducer] < s.median {
		at += r.Below(s.perReducer)
	}
	return uint64(s.keys[at])
}

// permute shuffles the records' numbers, so that every map feeds every reducer.
// Each step is one to one below a power of two, and they repeat until one lands in range.
func (s *shapedKeys) permute(i uint64) uint64 {
	width := bits.Len64(s.records - 1)
	mask, half := uint64(1)<<width-1, width/2+1
	for {
		i = (i + uint64(s.order)) * 0xff51afd7ed558ccd & mask
		i = (i ^ i>>half) * 0xc4ceb9fe1a85ec53 & mask
		if i ^= i >> half; i < s.records {
			return i
		}
	}
}
