// Package keys compares and hashes keys eight bytes at a time.
package keys

import (
	"encoding/binary"
	"math/bits"
)

// Word is the first eight bytes of a key, padded with zeros, as a number that
// sorts as the bytes do. It may read, and ignore, bytes up to the key's capacity.
func Word(key []byte) uint64 {
	if cap(key) < 8 {
		return shortWord(key)
	}
	return binary.BigEndian.Uint64(key[:8]) &^ (^uint64(0) >> (8 * uint(len(key))))
}

func shortWord(key []byte) (word uint64) {
	for i, c := range key {
		word |= uint64(c) << (56 - 8*uint(i))
	}
	return word
}

// CommonPrefix is the number of bytes that both keys start with.
func CommonPrefix(a, b []byte) int {
	n, at := min(len(a), len(b)), 0
	for ; at+8 <= n; at += 8 {
		if diff := binary.LittleEndian.Uint64(a[at:]) ^ binary.LittleEndian.Uint64(b[at:]); diff != 0 {
			return at + bits.TrailingZeros64(diff)/8
		}
	}
	for at < n && a[at] == b[at] {
		at++
	}
	return at
}

// MixMultiplier is the constant of [Mix].
const MixMultiplier = 0xa0761d6478bd642f

// Mix hashes a word for a table. Different seeds give unrelated low bits, and
// none are related to the hash that chooses partitions.
func Mix(word, seed uint64) uint64 {
	hi, lo := bits.Mul64(word^seed, MixMultiplier)
	return hi ^ lo
}

// MaxShort is the longest key that [Short] takes.
const MaxShort = 15

// shortMasks[n] keeps the first n bytes of two little-endian words.
var shortMasks = func() (masks [MaxShort + 1][2]uint64) {
	for n := range masks {
		masks[n] = [2]uint64{1<<(8*min(n, 8)) - 1, 1<<(8*max(n-8, 0)) - 1}
	}
	return masks
}()

// Short returns a key as two little-endian words, padded with zeros, whose last
// byte is one more than the key's length. The key is the start of window.
func Short(window *[16]byte, length int) (head, tail uint64) {
	masks := &shortMasks[length&MaxShort]
	return binary.LittleEndian.Uint64(window[:]) & masks[0], binary.LittleEndian.Uint64(window[8:])&masks[1] | uint64(length+1)<<56
}

// Window returns 16 bytes that start with a short key: its own, if it has the capacity.
func Window(key []byte, spare *[16]byte) *[16]byte {
	if cap(key) >= 16 {
		return (*[16]byte)(key[:16])
	}
	copy(spare[:], key)
	return spare
}
