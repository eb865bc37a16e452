package push

import (
	"errors"
	"testing"

	"github.com/shufflebench/shufflebench/shuffle/block"
)

func FuzzLabel(f *testing.F) {
	f.Add([]byte{1, 2, 3, 0x80, 1})
	f.Add([]byte{1, 2, 3})
	f.Add([]byte{0xff, 0xff, 0xff, 0xff, 0x0f, 0, 0, 1})
	f.Fuzz(func(t *testing.T, payload []byte) {
		l, err := parseLabel(append(make(block.Frame, block.HeaderSize), payload...))
		if err != nil {
			if !errors.Is(err, block.ErrCorrupt) {
				t.Fatal(err)
			}
			return
		}
		again, err := parseLabel(l.frame(new([maxLabelSize]byte)))
		if err != nil || again != l || l.Map|l.Attempt|l.Number < 0 || l.size < 0 {
			t.Fatalf("%+v comes back as %+v: %v", l, again, err)
		}
	})
}
