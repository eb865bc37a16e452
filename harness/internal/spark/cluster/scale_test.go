package cluster

import (
	"testing"
	"unsafe"

	"github.com/shufflebench/shufflebench/shuffle"
)

// docs/clusters.md works out tracker memory at 100 TB from these sizes.
func TestTrackerBytesOfOneMap(t *testing.T) {
	const mapBytes = 1_000_000_000
	for blocks, want := range map[int]int{20_000: 90_100, 4096: 18_500} {
		var b shuffle.IndexBuilder
		for number := range blocks {
			b.Add(number, mapBytes/int64(blocks))
		}
		if got := int(unsafe.Sizeof(shuffle.MapStatus{})) + len(b.Index()); got < want*99/100 || got > want*101/100 {
			t.Errorf("a status of %d blocks takes %d bytes, and the docs say %d", blocks, got, want)
		}
	}
}
