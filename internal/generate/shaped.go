package generate

import (
	"errors"
	"fmt"
	"math/bits"
	"slices"
	"sync"

	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/workloads/source"
)

// The limits of [Shaped] keys, which are looked up in a table.
const (
	// MinShapedKeySize leaves enough keys to find some for every reducer.
	MinShapedKeySize = 4
	maxShapedKeys    = 1 << 24
	maxReducerSizes  = 1 << 20
)

// Apportion divides records in proportion to sizes, which are not negative, not
// all 0, and sum to under 2^63. Each part is within one of its exact share.
func Apportion(sizes []int64, records int64) []int64 {
	var total, before, given uint64
	for _, size := range sizes {
		total += uint64(size)
	}
	parts := make([]int64, len(sizes))
	for i, size := range sizes {
		before += uint64(size)
		hi, lo := bits.Mul64(before, uint64(records))
		upTo, _ := bits.Div64(hi, lo, total)
		parts[i], given = int64(upTo-given), upTo
	}
	return parts
}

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
	case spec.KeySize-spec.KeyPrefix < MinShapedKeySize:
		return fmt.Errorf("shaped keys need %d bytes beyond --key-prefix: raise --key-size", MinShapedKeySize)
	case spec.Distinct > maxShapedKeys:
		return fmt.Errorf("shaped keys number at most %d: lower --distinct", maxShapedKeys)
	}
	return nil
}

// A shaper gives each of n reducers its exact share of the records under the
// hash partitioner, where n is the number of sizes.
//
// Hashing evens out light keys, so a reducer well above the others has a heavy
// one. Each reducer therefore gets up to the median size from many keys, and the
// rest from one. With more reducers the many spread out, and the one cannot.
type shaper struct {
	records uint64
	starts  []uint64 // of each reducer's records, were they in reducer order
	median  uint64
	// keys holds perReducer key numbers for each reducer. The first is its heavy key.
	keys       []uint32
	perReducer uint64
	order      source.Random
}

// shapedPicker builds its table on first use, since Sources must be quick.
func shapedPicker(spec source.Spec, keys *speller) picker {
	built := sync.OnceValue(func() *shaper { return newShaper(spec, keys) })
	return func(i uint64, r *source.Random) uint64 { return built().pick(i, r) }
}

func newShaper(spec source.Spec, keys *speller) *shaper {
	parts := Apportion(spec.ReducerSizes, spec.Records)
	n := uint64(len(parts))
	s := &shaper{
		records: uint64(spec.Records), starts: make([]uint64, n+1),
		perReducer: max(min(uint64(spec.Distinct), maxShapedKeys)/n, 1), order: source.Random(spec.Seed).At(orderStream),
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
		keys.spell(key, uint64(id))
		if reducer := uint64(partitioner.Of(key)); found[reducer] < s.perReducer {
			s.keys[reducer*s.perReducer+found[reducer]] = id
			found[reducer]++
			wanted--
		}
	}
	return s
}

func (s *shaper) pick(i uint64, r *source.Random) uint64 {
	place := s.scatter(i)
	next, _ := slices.BinarySearch(s.starts, place+1)
	reducer := uint64(next - 1)
	at := reducer * s.perReducer
	if place-s.starts[reducer] < s.median {
		at += r.Below(s.perReducer)
	}
	return uint64(s.keys[at])
}

// scatter permutes the records' numbers, so that every map feeds every reducer.
// Each step is one to one below a power of two, and they repeat until one lands in range.
func (s *shaper) scatter(i uint64) uint64 {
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
