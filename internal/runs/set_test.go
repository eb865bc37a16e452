package runs

import (
	"testing"

	"github.com/shufflebench/shufflebench/shuffle"
	"github.com/shufflebench/shufflebench/shuffle/memory"
)

func TestOnlyCompressionNarrowsAMerge(t *testing.T) {
	pool := memory.NewPool(1<<20, memory.Static, 1)
	mem := pool.Task(t.Context())
	defer mem.Close()
	width := func(codec shuffle.Codec) int {
		return (&Set{Env: &shuffle.Env{Slots: 1, Memory: pool}, Memory: mem, Codec: codec}).width()
	}
	if zero, none, lz4 := width(""), width(shuffle.NoCompression), width(shuffle.LZ4); zero != none || lz4 >= none {
		t.Errorf("merges take %d runs with the zero codec, %d with none and %d with lz4", zero, none, lz4)
	}
}
