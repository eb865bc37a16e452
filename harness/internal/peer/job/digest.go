package job

import (
	"context"
	"encoding/binary"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/shufflebench/shufflebench/internal/dataset/answer"
	"github.com/shufflebench/shufflebench/shuffle"
)

// A Digest covers rows in any order. A row's hash is what DuckDB's hash() gives
// for its columns, since nothing else that reads every byte is as cheap there.
// Spark's sink has the same function in Java.
type Digest struct {
	Rows     int64
	Sum, Xor uint64
}

func (d *Digest) add(hash uint64) { d.Rows, d.Sum, d.Xor = d.Rows+1, d.Sum+hash, d.Xor^hash }

const multiplier = 0xd6e8feb86659fd93

// Hash is that of a row with one value.
func Hash(layout shuffle.Layout, key, value []byte) uint64 {
	if layout.Key == 8 {
		return hashValue(mix(keyNumber(key)), layout.Value, value)
	}
	return hashValue(mix(fold(key)), layout.Value, value)
}

// keyNumber is a key as a BIGINT, whose order is that of its bytes.
func keyNumber(key []byte) uint64 { return binary.BigEndian.Uint64(key) ^ 1<<63 }

// hashValue adds a column to a row's hash.
func hashValue(row uint64, width int, value []byte) uint64 {
	row = (row ^ row>>32) * multiplier
	if width == 8 {
		return row ^ mix(binary.LittleEndian.Uint64(value))
	}
	return row ^ mix(fold(value))
}

func fold(b []byte) uint64 {
	hash := 0xe17a1465 ^ uint64(len(b))*0xc6a4a7935bd1e995
	for ; len(b) >= 8; b = b[8:] {
		hash = (hash ^ binary.LittleEndian.Uint64(b)) * multiplier
	}
	if len(b) > 0 {
		var last [8]byte
		copy(last[:], b)
		hash = (hash ^ binary.LittleEndian.Uint64(last[:])) * multiplier
	}
	return hash
}

func mix(x uint64) uint64 {
	x = (x ^ x>>32) * multiplier
	x = (x ^ x>>32) * multiplier
	return x ^ x>>32
}

// expect digests the right output. Neither a peer nor a shuffle has a part in it.
func expect(ctx context.Context, op shuffle.Op, inputs []shuffle.Input, dir string) (Digest, error) {
	var mu sync.Mutex
	var all Digest
	first := inputs[0].Layout
	visitor := func() (visit func(key, value []byte), keep func()) {
		var part Digest
		keep = func() {
			mu.Lock()
			defer mu.Unlock()
			all = Digest{all.Rows + part.Rows, all.Sum + part.Sum, all.Xor ^ part.Xor}
		}
		if op != shuffle.Join {
			return func(key, value []byte) { part.add(Hash(first, key, value)) }, keep
		}
		return func(key, value []byte) {
			left, right := shuffle.SplitJoined(first, value)
			part.add(hashValue(Hash(first, key, left), inputs[1].Layout.Value, right))
		}, keep
	}

	var err error
	if op == shuffle.Combine || op == shuffle.Join {
		_, err = answer.Compute(ctx, answer.Job{Op: op, Combiner: shuffle.Combiner{Sum: true}, Inputs: inputs, Dir: dir, Visitor: visitor})
	} else {
		err = visitInput(ctx, inputs[0], visitor)
	}
	return all, err
}

func visitInput(ctx context.Context, input shuffle.Input, visitor func() (func(key, value []byte), func())) error {
	var group errgroup.Group
	group.SetLimit(answer.Workers())
	for _, split := range input.Splits {
		group.Go(func() error {
			visit, keep := visitor()
			defer keep()
			return split.Read(ctx, func(b shuffle.Batch) error {
				for key, value := range b.All() {
					visit(key, value)
				}
				return nil
			})
		})
	}
	return group.Wait()
}
