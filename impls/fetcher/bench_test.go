package fetcher_test

import (
	"errors"
	"fmt"
	"io"
	"testing"

	"github.com/shufflebench/shufflebench/shuffle/part"
)

// BenchmarkFetch fetches 64 blocks from one peer over loopback.
func BenchmarkFetch(b *testing.B) {
	stores := []struct {
		name string
		put  func(*rig, int, []byte) part.Ref
	}{{"memory", (*rig).inMemory}, {"file", (*rig).inFile}}
	for _, store := range stores {
		for _, size := range []int{30, 16 << 10, 1 << 20} {
			for _, d := range designs {
				b.Run(fmt.Sprintf("from=%s/size=%d/fetcher=%s", store.name, size, d.Name), func(b *testing.B) {
					r := newRig(b, d, setup{})
					frameSize := min(size, 64<<10)
					ref := store.put(r, 1, r.frames(size/frameSize, frameSize))
					benchmarkFetch(b, r, ref)
				})
			}
		}
	}
}

func benchmarkFetch(b *testing.B, r *rig, ref part.Ref) {
	refs := make([]part.Ref, 64)
	for i := range refs {
		refs[i] = ref
	}
	b.SetBytes(int64(len(refs)) * ref.Size)
	b.ReportAllocs()
	for b.Loop() {
		g := r.open(b.Context(), refs...)
		var err error
		for err == nil {
			_, _, err = g.stream.Next()
		}
		if g.close(); !errors.Is(err, io.EOF) {
			b.Fatal(err)
		}
	}
}
