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

// Mix hashes a word for a table. Different seeds give unrelated low bits, and
// none are related to the hash that chooses partitions.
func Mix(word, seed uint64) uint64 {
	hi, lo := bits.Mul64(word^seed, 0xa0761d6478bd642f)
	return hi ^ lo
}
