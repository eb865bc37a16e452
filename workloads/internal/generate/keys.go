package generate

import (
	"encoding/binary"
	"math/bits"

	"github.com/shufflebench/shufflebench/workloads/internal/splitmix"
	"github.com/shufflebench/shufflebench/workloads/source"
)

// Keys is a distribution of keys.
type Keys string

// The distributions.
const (
	Uniform Keys = "uniform"
	Zipf    Keys = "zipf"
	Hot     Keys = "hot"
	Sorted  Keys = "sorted"
	// Random draws every key afresh, whatever Spec.Distinct says.
	Random Keys = "random"
	// Shaped gives the reducers the shares in Spec.ReducerSizes.
	Shaped Keys = "shaped"
)

// A picker gives the number of record i's key.
type picker func(i uint64, r *splitmix.Stream) uint64

func (k Keys) picker(spec source.Spec, keys *keyEncoder) picker {
	n := uint64(spec.Distinct)
	switch k {
	case Zipf:
		z := newZipf(n, spec.Zipf)
		return func(_ uint64, r *splitmix.Stream) uint64 { return z.draw(r) }
	case Hot:
		return func(_ uint64, r *splitmix.Stream) uint64 {
			if n == 1 || r.Float() < spec.HotShare {
				return 0
			}
			return 1 + r.Below(n-1)
		}
	case Sorted:
		return func(i uint64, _ *splitmix.Stream) uint64 {
			hi, lo := bits.Mul64(i, n)
			id, _ := bits.Div64(hi, lo, uint64(spec.Records))
			return id
		}
	case Shaped:
		return shapedPicker(spec, keys)
	case Random:
		return func(_ uint64, r *splitmix.Stream) uint64 { return r.Uint64() }
	default:
		return func(_ uint64, r *splitmix.Stream) uint64 { return r.Below(n) }
	}
}

// A keyEncoder turns a key's number into its bytes, one to one:
//
//	shared prefix | up to 8 bytes that tell keys apart | random bytes
type keyEncoder struct {
	prefix []byte
	width  int    // of the middle part
	stride uint64 // between keys that keep their order; 0 scrambles them
	random splitmix.Stream
}

func newKeyEncoder(spec source.Spec, keys Keys, count uint64) *keyEncoder {
	s := &keyEncoder{
		prefix: make([]byte, spec.KeyPrefix),
		width:  min(spec.KeySize-spec.KeyPrefix, 8),
		random: splitmix.Stream(spec.Seed).At(keyStream),
	}
	prefix := splitmix.Stream(spec.Seed).At(prefixStream)
	fill(s.prefix, &prefix)
	if keys == Sorted {
		s.stride = max(s.mask()/count, 1)
	}
	return s
}

func (s *keyEncoder) mask() uint64 { return ^uint64(0) >> (64 - 8*s.width) }

func (s *keyEncoder) encode(key []byte, id uint64) {
	word := id * s.stride
	if s.stride == 0 {
		// Each step is one to one on numbers of this width.
		mask, half := s.mask(), 4*s.width
		word = (id + uint64(s.random)) * 0x9fb21c651e98df25 & mask
		word = (word ^ word>>half) * 0xc2b2ae3d27d4eb4f & mask
		word ^= word >> half
	}
	if len(s.prefix) > 0 {
		key = key[copy(key, s.prefix):]
	}
	if s.width < 8 {
		for i := range key {
			key[i] = byte(word >> (8 * (s.width - 1 - i)))
		}
		return
	}
	binary.BigEndian.PutUint64(key, word)
	if len(key) > 8 {
		rest := s.random.At(id)
		fill(key[8:], &rest)
	}
}

func fill(b []byte, r *splitmix.Stream) {
	for ; len(b) >= 8; b = b[8:] {
		binary.LittleEndian.PutUint64(b, r.Uint64())
	}
	if len(b) > 0 {
		word := r.Uint64()
		for i := range b {
			b[i] = byte(word >> (8 * i))
		}
	}
}
