// Package shaped has the rules of the *-shaped workloads that `bench shape` must also
// know, to write a suite that runs and to predict its skew.
package shaped

import "math/bits"

// MinKeySize leaves enough keys to find some for every reducer.
const MinKeySize = 4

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
