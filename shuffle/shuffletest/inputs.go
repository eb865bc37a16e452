package shuffletest

import (
	"context"
	"encoding/binary"
	"math/rand/v2"
	"strconv"

	"github.com/shufflebench/shufflebench/internal/intercept"
	"github.com/shufflebench/shufflebench/shuffle"
)

// NewInput cuts n records, in order, into splits for so many maps. It copies
// what record returns.
func NewInput(layout shuffle.Layout, maps, n int, record func(i int) (key, value []byte)) shuffle.Input {
	const batchSize = 16 << 10
	in := shuffle.Input{Layout: layout}
	for m := range maps {
		var split shuffle.Batches
		for i := m * n / maps; i < (m+1)*n/maps; i++ {
			if len(split) == 0 || len(split[len(split)-1].Data) >= batchSize {
				split = append(split, shuffle.Batch{Layout: layout})
			}
			key, value := record(i)
			split[len(split)-1].Append(key, value)
			in.Bytes += int64(layout.Size(len(key), len(value)))
		}
		in.Splits = append(in.Splits, split)
	}
	return in
}

// random returns n seeded records with at most so many distinct keys. Variable
// keys share prefixes, and some Variable keys and values need two length bytes.
func random(layout shuffle.Layout, maps, n, distinct int) shuffle.Input {
	r := rand.New(rand.NewPCG(uint64(n), uint64(maps)))
	return NewInput(layout, maps, n, func(int) (key, value []byte) {
		id, valueLen := r.IntN(distinct), layout.Value
		if valueLen == shuffle.Variable {
			valueLen = []int{0, 1, 8, 13, 40, 150}[r.IntN(6)]
		}
		if layout.Key != shuffle.Variable {
			return filled(layout.Key, uint64(id)), filled(valueLen, r.Uint64())
		}
		key = filled([]int{0, 0, 3, 7, 8, 20, 140}[id%7], 0)
		return strconv.AppendInt(key, int64(id), 10), filled(valueLen, r.Uint64())
	})
}

// filled returns size bytes that depend on the seed, and that compress.
func filled(size int, seed uint64) []byte {
	data := binary.BigEndian.AppendUint64(make([]byte, 0, size+8), (seed+1)*0x9e3779b97f4a7c15)
	for len(data) < size {
		data = append(data, data[:min(len(data), size-len(data))]...)
	}
	return data[:size]
}

// noise returns so many bytes of records with distinct keys of 8 bytes, and values
// that no codec can shrink. Another seed gives the same keys other values.
func noise(layout shuffle.Layout, maps, size int, seed byte) shuffle.Input {
	in, n := shuffle.Input{Layout: layout, Bytes: int64(size)}, size/layout.Width()
	for m := range maps {
		in.Splits = append(in.Splits, noiseSplit(layout, m*n/maps, (m+1)*n/maps, [32]byte{seed, byte(m)}))
	}
	return in
}

// noiseSplit makes its records as they are read, so that it takes no memory.
func noiseSplit(layout shuffle.Layout, from, to int, seed [32]byte) intercept.SplitFunc {
	return func(_ context.Context, emit func(shuffle.Batch) error) error {
		width, random, buf := layout.Width(), rand.NewChaCha8(seed), make([]byte, 64<<10)
		for at := from; at < to; {
			n := min(len(buf)/width, to-at)
			_, _ = random.Read(buf[:n*width]) // it never fails
			for i := range n {
				binary.LittleEndian.PutUint64(buf[i*width:], uint64(at+i)*0x9e3779b97f4a7c15)
			}
			if err := emit(shuffle.Batch{Layout: layout, Data: buf[:n*width], Len: n}); err != nil {
				return err
			}
			at += n
		}
		return nil
	}
}
