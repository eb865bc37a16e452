package shufflebench

import (
	"cmp"
	"context"
	"iter"

	"github.com/shufflebench/shufflebench/shuffle"
)

// A Pair holds something from each of two inputs.
type Pair[L, R any] struct {
	Left  L
	Right R
}

// Join yields a pair for each left and right record with equal keys, in no order.
// It reads all of left, and then all of right.
func Join[K, L, R any](ctx context.Context, left iter.Seq2[K, L], right iter.Seq2[K, R], options ...Option) (joined iter.Seq2[K, Pair[L, R]], failure func() error) {
	return lazily(ctx, shuffle.Join, options, typesOfBoth[K, L, R](), func(j *job, yield func(K, Pair[L, R]) bool) error {
		l, r := addInput[K, L](j), addInput[K, R](j)
		l.read(left)
		r.read(right)
		leftLayout := l.writer.filling.Layout
		return j.drain(func(b shuffle.Batch) error {
			for k, v := range b.All() {
				leftData, rightData := shuffle.SplitJoined(leftLayout, v)
				key, keyErr := l.key.decode(k)
				leftValue, leftErr := l.value.decode(leftData)
				rightValue, rightErr := r.value.decode(rightData)
				if keyErr != nil || leftErr != nil || rightErr != nil {
					return cmp.Or(keyErr, leftErr, rightErr)
				}
				if !yield(key, Pair[L, R]{leftValue, rightValue}) {
					return errBreak
				}
			}
			return nil
		})
	})
}
