package sqlpeer

import (
	"context"
	"encoding/binary"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/shufflebench/shufflebench/internal/dataset/answer"
	"github.com/shufflebench/shufflebench/shuffle"
)

// A digest covers rows in any order. A row's hash is what DuckDB's hash() gives
// for its columns, since nothing else that reads every byte is as cheap there.
// Spark's sink has the same function in Java.
type digest struct {
	rows     int64
	sum, xor uint64
}

func (d *digest) add(hash uint64) { d.rows, d.sum, d.xor = d.rows+1, d.sum+hash, d.xor^hash }

const multiplier = 0xd6e8feb86659fd93

// Hash returns the hash of a row that has one value.
func Hash(layout shuffle.Layout, key, value []byte) uint64 {
	if layout.Key == 8 {
		return hashValue(mix(keyNumber(key)), layout.Value, value)
	}
	return hashValue(mix(fold(key)), layout.Value, value)
}

// keyNumber turns an 8-byte key into a BIGINT that sorts as its bytes do.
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

// expectedDigest works out the digest of the right output, using neither a peer nor a shuffle.
func expectedDigest(ctx context.Context, op shuffle.Op, inputs []shuffle.Input, dir string) (digest, error) {
	var mu sync.Mutex
	var all digest
	first := inputs[0].Layout
	visitor := func() (visit func(key, value []byte), keep func()) {
		var part digest
		keep = func() {
			mu.Lock()
			defer mu.Unlock()
			all = digest{all.rows + part.rows, all.sum + part.sum, all.xor ^ part.xor}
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
		_, err = answer.Compute(ctx, answer.Request{Op: op, Combiner: shuffle.Combiner{Sum: true}, Inputs: inputs, Dir: dir, Visitor: visitor})
	} else {
		err = visitInput(ctx, inputs[0], visitor)
	}
	return all, err
}

// visitInput serves the operators whose output has the same rows as their input.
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
