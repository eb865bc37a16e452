package shuffle

import (
	"math"
	"testing"
)

func TestExtremeHashesStayInRangeAndInOrder(t *testing.T) {
	for _, count := range []uint64{3, 7} {
		middle, last := uint32(count/2), uint32(count-1)
		for hash, want := range map[uint64]uint32{0: 0, math.MaxInt64: middle, 1 << 63: middle, math.MaxUint64: last} {
			if got := scale(hash, count); got != want {
				t.Errorf("hash %#x goes to partition %d of %d, not %d", hash, got, count, want)
			}
		}
	}
}
