package source

import "math/bits"

// A Random is a SplitMix64 stream. Each record has its own, so that no record
// depends on which core made the one before.
type Random uint64

const golden = 0x9e3779b97f4a7c15

// At returns the stream's n-th child.
func (r Random) At(n uint64) Random { return Random(mix(uint64(r) + (n+1)*golden)) }

// Uint64 returns the next 64 bits.
func (r *Random) Uint64() uint64 {
	*r += golden
	return mix(uint64(*r))
}

// Below returns a number in [0, n).
func (r *Random) Below(n uint64) uint64 {
	hi, _ := bits.Mul64(r.Uint64(), n)
	return hi
}

// Float returns a number in [0, 1).
func (r *Random) Float() float64 { return float64(r.Uint64()>>11) / (1 << 53) }

func mix(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}
