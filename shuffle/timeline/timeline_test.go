package timeline

import (
	"testing"
)

func TestNothingIsAllocatedWhenOff(t *testing.T) {
	ctx := t.Context()
	if allocs := testing.AllocsPerRun(10, func() {
		track := Of(ctx)
		defer track.Begin(Spill).End()
		track.Add(1, 1)
	}); allocs != 0 {
		t.Errorf("%v allocations", allocs)
	}
}
