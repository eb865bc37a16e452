package shufflebench

import (
	"context"
	"iter"

	"github.com/shufflebench/shufflebench/shuffle"
)

// SortByKey yields every record in ascending order of key. Records with equal
// keys come in no particular order.
func SortByKey[K, V any](ctx context.Context, records iter.Seq2[K, V], options ...Option) (sorted iter.Seq2[K, V], failure func() error) {
	return lazily(ctx, shuffle.Sort, options, typesOf[K, V](), func(j *job, yield func(K, V) bool) error {
		in := addInput[K, V](j)
		in.read(records)
		return in.yieldAll(yield)
	})
}
