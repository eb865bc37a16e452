// Package splitmix is the SplitMix64 random number generator. Unlike those of math/rand, a
// stream costs nothing to start, so each record can have its own.
package splitmix

import "math/bits"

// A Stream is a generator's state. Any seed converts to one.
type Stream uint64

const golden = 0x9e3779b97f4a7c15

// At returns the n-th of the independent streams that derive from r.
func (r Stream) At(n uint64) Stream { return Stream(mix(uint64(r) + (n+1)*golden)) }

// Uint64 returns the next 64 bits.
func (r *Stream) Uint64() uint64 {
	*r += golden
	return mix(uint64(*r))
}

// Below returns a number in [0, n).
func (r *Stream) Below(n uint64) uint64 {
	hi, _ := bits.Mul64(r.Uint64(), n)
	return hi
}

// Float returns a number in [0, 1).
func (r *Stream) Float() float64 { return float64(r.Uint64()>>11) / (1 << 53) }

func mix(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}
