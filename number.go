package shufflebench

import (
	"math/bits"
	"reflect"
	"unsafe"
)

// bitsOf returns a number's bits, extended with zeros. The size is a constant in
// each instantiation, so one case is compiled.
func bitsOf[T any](v T) uint64 {
	switch p := unsafe.Pointer(&v); unsafe.Sizeof(v) {
	case 8:
		return *(*uint64)(p)
	case 4:
		return uint64(*(*uint32)(p))
	case 2:
		return uint64(*(*uint16)(p))
	default:
		return uint64(*(*uint8)(p))
	}
}

// fromBits undoes bitsOf.
func fromBits[T any](word uint64) (v T) {
	switch p := unsafe.Pointer(&v); unsafe.Sizeof(v) {
	case 8:
		*(*uint64)(p) = word
	case 4:
		*(*uint32)(p) = uint32(word)
	case 2:
		*(*uint16)(p) = uint16(word)
	default:
		*(*uint8)(p) = uint8(word)
	}
	return v
}

// An order turns a number's bits into a word whose little-endian bytes sort as
// the number does.
type order struct {
	sign uint64 // the sign bit, which is flipped so that negatives come first
	// magnitude is a float's other bits, flipped in a negative so that larger comes first.
	magnitude uint64
	// minusZero is the bits of -0, which become 0 so that both are one key. A sort keeps them apart.
	minusZero uint64
}

func newOrder(t reflect.Type, r role) (o order) {
	sign := uint64(1) << (8*t.Size() - 1)
	switch kind := t.Kind(); {
	case kind >= reflect.Int && kind <= reflect.Int64:
		o.sign = sign
	case kind >= reflect.Float32 && r == asSortKey:
		o.sign, o.magnitude = sign, sign-1
	case kind >= reflect.Float32:
		o.minusZero = sign
	}
	return o
}

func (o *order) encode(word uint64) uint64 {
	if word == o.minusZero {
		word = 0
	}
	return bits.ReverseBytes64(o.fold(word) ^ o.sign)
}

func (o *order) decode(word uint64) uint64 { return o.fold(bits.ReverseBytes64(word) ^ o.sign) }

// fold flips the magnitude of a negative float, and is its own inverse. It has no
// branch, since signs are hard to predict.
func (o *order) fold(word uint64) uint64 {
	return word ^ o.magnitude&uint64(-int64(word&o.sign)>>63)
}
