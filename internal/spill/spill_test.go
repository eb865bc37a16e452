package spill

import (
	"errors"
	"testing"

	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/vfs"
)

func TestBufferedWritesLandAtTheirOffsetsAndCountOnce(t *testing.T) {
	env := &shuffle.Env{Scratch: vfs.NewScratch(vfs.OS{}, t.TempDir(), 1), Counters: new(shuffle.Counters)}
	ctx, f := t.Context(), File{Env: env, Buffer: make([]byte, 0, 4)}
	f.EndSpill() // nothing is written yet
	err := errors.Join(
		f.WriteBuffered(ctx, []byte("k"), 10),
		f.WriteBuffered(ctx, []byte("bc"), 1),
		f.WriteAt(ctx, []byte("a"), 0),
		f.WriteBuffered(ctx, []byte("defghij"), 3),
		f.Flush(ctx),
	)
	f.EndSpill()
	f.EndSpill()
	got := make([]byte, 11)
	if err = errors.Join(err, f.Handle().ReadAt(got, 0), f.Remove(), env.Scratch.Close()); err != nil || string(got) != "abcdefghijk" {
		t.Errorf("the file holds %q: %v", got, err)
	}
	if c := env.Counters; c.Spills != 1 || c.SpillBytes != 11 {
		t.Errorf("counted %d spills of %d bytes", c.Spills, c.SpillBytes)
	}
}
